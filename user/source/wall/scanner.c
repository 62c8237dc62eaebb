#include "user/source/wall/scanner.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "resolve/base/clocks.h"

/* With more processes, it is cheaper to visit every thread and drop the others'. */
#define MAX_SEPARATE_VISITS 32
/* Passes may take a quarter of a core, and run this far ahead of that. */
#define COST_FACTOR 4
#define COST_CREDIT (200 * MILLISECOND)
#define REPEATS_PER_READ 4096

struct visit {
	uint32_t pid; /* 0 for all */
	struct bpf_link *link;
};

struct thread_passes {
	const struct bpf_link *everyone;
	const struct bpf_program *program;
	const struct bpf_map *targets;
	struct thread_pass *shared;
	uint64_t interval;
	int timer_fd;
	unsigned short random[3]; /* GLib's generator can wait a second for its seed */
	uint64_t interval_start;
	uint64_t due_at;    /* within that interval */
	uint64_t ticks;	    /* that no pass stands for yet */
	uint64_t own_ticks; /* of this thread's CPU time, up to the last pass */
	uint64_t paid_at;

	struct visit visits[MAX_SEPARATE_VISITS];
	size_t visit_count;
	size_t next_visit;
	int iterator_fd;

	_Atomic bool lacks_priority;
	_Atomic uint64_t epoch;
	_Atomic uint64_t made;
	_Atomic uint64_t due;
	_Atomic uint64_t repeated;
};

struct thread_passes *thread_passes_open(const struct bpf_link *everyone,
					 const struct bpf_program *program,
					 const struct bpf_map *targets, struct thread_pass *shared,
					 uint64_t interval)
{
	struct thread_passes passes = {
		.everyone = everyone,
		.program = program,
		.targets = targets,
		.shared = shared,
		.interval = interval,
		.timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
		.iterator_fd = -1,
		.epoch = 1,
	};

	return g_memdup2(&passes, sizeof(passes));
}

void thread_passes_close(struct thread_passes *passes)
{
	for (size_t i = 0; i < passes->visit_count; i++)
		bpf_link__destroy(passes->visits[i].link);
	close_fd(&passes->iterator_fd);
	close_fd(&passes->timer_fd);
	g_free(passes);
}

/* At a random moment, so as not to keep step with the targets or with the CPU sampler. */
static void set_timer(struct thread_passes *passes)
{
	passes->due_at = passes->interval_start +
			 (uint64_t)(erand48(passes->random) * (double)passes->interval);

	uint64_t local = passes->due_at + own_clock_offsets()->monotonic;
	struct itimerspec timer = { .it_value = { (time_t)(local / SECOND),
						  (long)(local % SECOND) } };

	timerfd_settime(passes->timer_fd, TFD_TIMER_ABSTIME, &timer, NULL);
}

static void count_ticks(struct thread_passes *passes, uint64_t now)
{
	if (now < passes->due_at)
		return;

	uint64_t ticks = 1 + (now - passes->due_at) / passes->interval;

	passes->ticks += ticks;
	passes->interval_start += ticks * passes->interval;
	set_timer(passes);
}

int thread_passes_start(struct thread_passes *passes)
{
	/* A pass that waits for a CPU tends to get one just as a target wakes or falls asleep. */
	passes->lacks_priority =
		sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 });
	/* The first stands for no time, and is due at once. */
	passes->interval_start = clock_now(CLOCK_MONOTONIC) - passes->interval;
	set_timer(passes);
	passes->due_at = passes->interval_start + passes->interval;
	return passes->timer_fd;
}

static struct bpf_link *link_to(struct thread_passes *passes, uint32_t pid)
{
	union bpf_iter_link_info scope = { .task.pid = pid };
	LIBBPF_OPTS(bpf_iter_attach_opts, options, .link_info = &scope,
		    .link_info_len = sizeof(scope));

	for (size_t i = 0; i < passes->visit_count; i++) {
		if (passes->visits[i].pid == pid)
			return g_steal_pointer(&passes->visits[i].link);
	}
	return bpf_program__attach_iter(passes->program, &options);
}

/* How many pids it has listed, or SIZE_MAX if there are too many. */
static size_t list_targets(const struct bpf_map *targets, struct visit *visits)
{
	size_t count = 0;
	uint32_t pid = 0;

	for (size_t steps = 0; !bpf_map_get_next_key(bpf_map__fd(targets), &pid, &pid); steps++) {
		size_t place = 0;

		if (steps == MAX_SEPARATE_VISITS)
			return SIZE_MAX;
		/* The listing starts again if a target exits at the wrong moment. */
		while (place < count && visits[place].pid != pid)
			place++;
		visits[place].pid = pid;
		count = MAX(count, place + 1);
	}
	return count;
}

static void plan_visits(struct thread_passes *passes)
{
	struct visit visits[MAX_SEPARATE_VISITS] = { 0 };
	size_t count = passes->targets ? list_targets(passes->targets, visits) : SIZE_MAX;

	if (count == SIZE_MAX) {
		count = 1;
		visits[0].pid = 0;
	}
	for (size_t i = 0; i < count; i++)
		visits[i].link = visits[i].pid ? link_to(passes, visits[i].pid) : NULL;
	for (size_t i = 0; i < passes->visit_count; i++)
		bpf_link__destroy(passes->visits[i].link);
	memcpy(passes->visits, visits, sizeof(visits));
	passes->visit_count = count;
	passes->next_visit = 0;
}

/* A pass that comes late stands for all the ticks that it has missed. */
static bool start_pass(struct thread_passes *passes)
{
	if (!passes->ticks || passes->paid_at > clock_now(CLOCK_MONOTONIC) + COST_CREDIT)
		return false;

	uint64_t own_ticks = clock_now(CLOCK_THREAD_CPUTIME_ID) / passes->interval;

	passes->shared->own_weight = (own_ticks - passes->own_ticks) * passes->interval;
	passes->own_ticks = own_ticks;
	passes->shared->number = ++passes->made;
	passes->shared->weight = passes->ticks * passes->interval;
	passes->shared->epoch = passes->epoch;
	passes->due += passes->ticks;
	passes->ticks = 0;
	plan_visits(passes);
	return true;
}

/* False if it has to be called again. */
static bool make_visit(struct thread_passes *passes, const struct visit *visit, GArray *repeats)
{
	struct repeat_event some[REPEATS_PER_READ];
	ssize_t size;

	passes->shared->pid = visit->pid;
	if (passes->iterator_fd < 0)
		passes->iterator_fd =
			bpf_iter_create(bpf_link__fd(visit->link ? visit->link : passes->everyone));
	while ((size = read(passes->iterator_fd, some, sizeof(some))) > 0)
		g_array_append_vals(repeats, some, (guint)((size_t)size / sizeof(*some)));
	if (size < 0 && errno == EAGAIN)
		return false;
	close_fd(&passes->iterator_fd);
	return true;
}

bool thread_passes_run(struct thread_passes *passes, struct capture_batch *batch)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC);

	count_ticks(passes, now);
	if (passes->next_visit == passes->visit_count && !start_pass(passes))
		return false;

	uint64_t started_at = clock_now(CLOCK_THREAD_CPUTIME_ID);

	passes->shared->time = now;
	passes->shared->has_drained = true;
	batch->pass = *passes->shared;
	batch->repeats = g_array_new(FALSE, FALSE, sizeof(struct repeat_event));
	while (passes->next_visit < passes->visit_count &&
	       make_visit(passes, &passes->visits[passes->next_visit], batch->repeats))
		passes->next_visit++;
	batch->size += batch->repeats->len * sizeof(struct repeat_event);
	passes->repeated += batch->repeats->len * (batch->pass.weight / passes->interval);
	passes->paid_at = MAX(passes->paid_at, now) +
			  (clock_now(CLOCK_THREAD_CPUTIME_ID) - started_at) * COST_FACTOR;
	return passes->next_visit < passes->visit_count;
}

void thread_passes_refresh(struct thread_passes *passes)
{
	passes->epoch++;
}

void thread_passes_add_totals(const struct thread_passes *passes, struct capture_totals *totals)
{
	totals->passes_lack_priority = passes->lacks_priority;
	totals->taken += passes->repeated;
	totals->passes = passes->made;
	totals->passes_due = passes->due;
}
