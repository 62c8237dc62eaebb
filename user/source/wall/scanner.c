#include "user/source/wall/scanner.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/timerfd.h>

#include "resolve/base/clocks.h"
#include "resolve/base/cpu_budget.h"

/* Scans may take a twentieth of a core, and run this far ahead of that. */
#define COST_FACTOR 20
#define COST_CREDIT SECOND
#define PAUSE_MICROSECONDS 200UL /* of a scan's first pause; each further one is twice as long */
#define MAX_PAUSES 3

G_STATIC_ASSERT(sizeof(struct scan) <= sizeof(struct source_state));

struct scanner {
	struct thread_iterator *iterator;
	struct scan *shared;
	uint64_t interval;
	int timer_fd;
	unsigned short random[3]; /* GLib's generator can wait a second for its seed */
	uint64_t interval_start;
	uint64_t due_at;     /* within that interval */
	uint64_t ticks;	     /* that no scan stands for yet */
	uint64_t own_ticks;  /* of this thread's CPU time, up to the last scan */
	unsigned int pauses; /* in this scan */
	struct cpu_budget budget;

	_Atomic bool lacks_priority;
	_Atomic uint64_t epoch;
	_Atomic uint64_t made;
	_Atomic uint64_t due;
	_Atomic uint64_t failed;
};

/* At a random moment, so as not to keep step with the targets or with the CPU sampler. */
static void set_timer(struct scanner *scanner)
{
	scanner->due_at = scanner->interval_start +
			  (uint64_t)(erand48(scanner->random) * (double)scanner->interval);

	uint64_t local = scanner->due_at + own_clock_offsets()->monotonic;
	struct itimerspec timer = { .it_value = { (time_t)(local / SECOND),
						  (long)(local % SECOND) } };

	timerfd_settime(scanner->timer_fd, TFD_TIMER_ABSTIME, &timer, NULL);
}

static void count_ticks(struct scanner *scanner, uint64_t now)
{
	if (now < scanner->due_at)
		return;

	uint64_t ticks = 1 + (now - scanner->due_at) / scanner->interval;

	scanner->ticks += ticks;
	scanner->interval_start += ticks * scanner->interval;
	set_timer(scanner);
}

static int start(void *context)
{
	struct scanner *scanner = context;

	/* A scan that waits for a CPU tends to get one just as a target wakes or falls asleep. */
	scanner->lacks_priority =
		sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 });
	/* The first stands for no time, and is due at once. */
	scanner->interval_start = clock_now(CLOCK_MONOTONIC) - scanner->interval;
	set_timer(scanner);
	scanner->due_at = scanner->interval_start + scanner->interval;
	return scanner->timer_fd;
}

/* A scan that comes late stands for all the ticks that it has missed. */
static bool start_scan(struct scanner *scanner)
{
	if (!scanner->ticks)
		return false;

	uint64_t own_ticks = clock_now(CLOCK_THREAD_CPUTIME_ID) / scanner->interval;

	scanner->shared->own_weight = (own_ticks - scanner->own_ticks) * scanner->interval;
	scanner->own_ticks = own_ticks;
	scanner->shared->number = ++scanner->made;
	scanner->shared->weight = scanner->ticks * scanner->interval;
	scanner->shared->epoch = scanner->epoch;
	scanner->shared->pause = PAUSE_ALLOWED;
	scanner->pauses = 0;
	scanner->due += scanner->ticks;
	scanner->ticks = 0;
	thread_iterator_start(scanner->iterator);
	return true;
}

struct scan_record {
	struct record record;
	struct section section;
	struct scan scan;
};

/* Goes on with a scan, or starts one that is due. */
static bool run(void *context, struct record **made)
{
	struct scanner *scanner = context;
	uint64_t now = clock_now(CLOCK_MONOTONIC);
	bool is_in_budget = cpu_budget_begin(&scanner->budget, COST_CREDIT);

	count_ticks(scanner, now);
	if (thread_iterator_is_done(scanner->iterator) && (!is_in_budget || !start_scan(scanner)))
		return false;

	GByteArray *bytes = g_byte_array_set_size(g_byte_array_new(), sizeof(struct scan_record));

	scanner->shared->time = now;
	scanner->shared->has_drained = true;
	scanner->failed += !thread_iterator_run(scanner->iterator, &scanner->shared->pid, bytes);
	*(struct scan_record *)bytes->data = (struct scan_record){
		.record = { .size = bytes->len, .type = RECORD_SOURCE, .time = now },
		.section = { .kind = SECTION_SOURCE,
			     .size = bytes->len - (uint32_t)offsetof(struct scan_record, scan) },
		.scan = *scanner->shared,
	};
	*made = (struct record *)g_byte_array_free(bytes, FALSE);
	cpu_budget_end(&scanner->budget);
	/* Whoever has the lock may need this CPU to give it back. */
	if (scanner->shared->pause == PAUSE_WANTED) {
		g_usleep(PAUSE_MICROSECONDS << scanner->pauses++);
		scanner->shared->pause =
			scanner->pauses < MAX_PAUSES ? PAUSE_ALLOWED : PAUSE_REFUSED;
	}
	return !thread_iterator_is_done(scanner->iterator);
}

struct scanner *scanner_open(struct capture *capture, uint64_t interval, struct poller *poller)
{
	struct scanner *scanner = g_new0(struct scanner, 1);

	scanner->iterator = capture_iterate_threads(capture);
	scanner->shared = capture_source_state(capture);
	scanner->interval = interval;
	scanner->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	scanner->budget.one_part_in = COST_FACTOR;
	scanner->epoch = 1;
	*poller = (struct poller){ .start = start, .run = run, .context = scanner };
	return scanner;
}

void scanner_close(struct scanner *scanner)
{
	thread_iterator_close(scanner->iterator);
	close_fd(&scanner->timer_fd);
	g_free(scanner);
}

void scanner_refresh(struct scanner *scanner)
{
	scanner->epoch++;
}

struct scanner_totals scanner_totals(const struct scanner *scanner)
{
	return (struct scanner_totals){ .made = scanner->made,
					.due = scanner->due,
					.failed = scanner->failed,
					.lacks_priority = scanner->lacks_priority };
}
