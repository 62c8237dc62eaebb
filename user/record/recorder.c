#include "user/record/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <poll.h>
#include <unistd.h>

#include "user/capture/host_checks.h"
#include "user/process/proc_files.h"
#include "user/record/advice.h"
#include "user/record/asm_capture.h"
#include "user/record/pipeline.h"
#include "user/runtime/registry.h"

#define SAMPLES_TO_JUDGE_BY 200
#define UNCLASSIFIED_WORTH_A_NOTE 20
#define MAX_START_DELAY (25 * MILLISECOND)
#define WAIT_BETWEEN_PROFILES (100 * MILLISECOND)
#define CACHE_LIFETIME (300 * SECOND)

static bool add_targets(struct recorder *recorder, const GArray *pids, GError **error)
{
	for (guint i = 0; i < pids->len; i++) {
		uint32_t pid = g_array_index(pids, uint32_t, i);

		/* jitprof is a descendant too when it profiles the shell that started it. */
		if (pid == (uint32_t)getpid())
			continue;
		process_table_add(recorder->processes, pid);
		if (!capture_add_target(
			    recorder->capture, pid,
			    recorder->options.awaits_exec ? TARGET_AFTER_EXEC : TARGET_NOW, error))
			return false;
	}
	return true;
}

/*
 * Until its runtime has been found, a process's samples lack what BPF is to read for it.
 * False if there was no time for all.
 */
static bool detect_runtimes_before_start(struct recorder *recorder, const GArray *pids)
{
	uint64_t deadline = clock_now(CLOCK_MONOTONIC) + MAX_START_DELAY;
	guint i = 0;

	for (; i < pids->len && clock_now(CLOCK_MONOTONIC) < deadline; i++) {
		uint32_t pid = g_array_index(pids, uint32_t, i);
		struct process *process =
			pid == (uint32_t)getpid()
				? NULL
				: process_table_find(recorder->processes, pid, UINT64_MAX, NULL);

		if (process && process_identify(process))
			target_detect(pipeline_target(recorder, process), recorder->capture);
	}
	return i == pids->len;
}

/* The pids go in first, so that a child that is born during the search is not missed. */
static bool select_targets(struct recorder *recorder, GError **error)
{
	const struct record_options *options = &recorder->options;
	const struct source *source = recorder_source(recorder);

	if (options->capture.scope != SCOPE_PROCESSES)
		return true;
	if (!add_targets(recorder, options->pids, error))
		return false;
	if (options->awaits_exec)
		return true;

	g_autoptr(GArray) descendants = proc_with_descendants(options->pids);
	bool knows_all = detect_runtimes_before_start(recorder, descendants);

	if (knows_all && source->check_targets && !source->check_targets(recorder->source, error))
		return false;
	return add_targets(recorder, descendants, error);
}

static bool open_given_table(struct recorder *recorder, GError **error)
{
	const char *path = recorder->options.table;
	int fd = path ? open_pinned_file(open(path, O_PATH | O_CLOEXEC)) : -1;

	if (!path)
		return true;
	if (fd < 0)
		return fail(error, "cannot read %s: %s", path, open_failure_text(errno));
	recorder->given_table = live_table_new(fd, TABLE_BY_CONTENT, path, false);
	live_table_refresh(recorder->given_table, 1);
	return true;
}

static char *name_kernel_code(void *capture, uint64_t address, uint64_t *offset)
{
	return capture_name_kernel_code(capture, address, offset);
}

static void start_profile(struct recorder *recorder)
{
	recorder->symbolizer = symbolizer_new(
		recorder_source(recorder)->new_profile(&recorder->options),
		(struct kernel_namer){ .name = name_kernel_code, .context = recorder->capture },
		recorder->debug_names);
	recorder->symbolizer->source_mapper = recorder->source_mapper;
}

static void note_source_map(void *diagnostics, const char *kind, const char *subject,
			    const char *text)
{
	diagnostics_add(diagnostics, kind, "", 0, subject, text);
}

static struct capture *open_capture(const struct record_options *options, GError **error)
{
	const struct event *event = options->event;
	struct capture_plan plan = { .perf = { .name = event->name,
					       .type = event->perf_type,
					       .config = event->perf_config,
					       .frequency = options->capture.frequency },
				     .config.interval = SECOND / options->capture.frequency };

	event->source->plan(options, &plan);
	return capture_open(&options->capture, &plan, error);
}

static void warn_of_ignored_bug(struct recorder *recorder)
{
	const char *refusal = capture_ignored_bug(recorder->capture);
	g_autofree char *text = g_strconcat("--force has overridden this: ", refusal, NULL);

	if (refusal)
		diagnostics_add(recorder->diagnostics, "warning", "", 0, "force", text);
}

bool recorder_can_start(const struct record_options *options, GError **error)
{
	struct capture *capture = open_capture(options, error);
	bool has_opened = capture;

	capture_close(capture);
	return has_opened;
}

static struct profile *finish_profile(struct recorder *recorder)
{
	if (recorder->symbolizer->lacks_kernel_names && !shows_kernel_addresses(KALLSYMS_PATH))
		diagnostics_add(recorder->diagnostics, "hint", "", 0, "kallsyms",
				"kernel frames have no names; " HIDDEN_KERNEL_ADVICE);

	struct profile *profile =
		symbolizer_finish(g_steal_pointer(&recorder->symbolizer), WAIT_BETWEEN_PROFILES);

	hints_flush(recorder->hints, profile->sums.count);
	drop_cold_code(profile);
	return profile;
}

/* Retires every process, and so counts every sample that is still waiting. */
struct profile *recorder_finish(struct recorder *recorder, GStrv *notes)
{
	process_table_free(recorder->processes);

	struct profile *profile = finish_profile(recorder);

	*notes = diagnostics_take(recorder->diagnostics);
	debug_names_free(recorder->debug_names);
	source_mapper_free(recorder->source_mapper);
	if (recorder->source)
		recorder_source(recorder)->close(recorder->source);
	capture_close(recorder->capture);
	g_clear_pointer(&recorder->given_table, live_table_unref);
	g_hash_table_unref(recorder->targets);
	unwinder_free(recorder->unwinder);
	hints_free(recorder->hints);
	diagnostics_free(recorder->diagnostics);
	g_free(recorder);
	return profile;
}

struct recorder *recorder_start(const struct record_options *options, GError **error)
{
	struct recorder *recorder = g_new0(struct recorder, 1);
	g_auto(GStrv) notes = NULL;
	struct poller poller = { 0 };

	recorder->options = *options;
	recorder->processes =
		process_table_new(options->capture.scope != SCOPE_PROCESSES,
				  runtime_directory_variables(), pipeline_retire, recorder);
	recorder->targets = g_hash_table_new(NULL, NULL);
	recorder->unwinder = unwinder_new();
	recorder->debug_names = debug_names_new(options->asks_debuginfod, options->dwarf);
	recorder->diagnostics = diagnostics_new();
	recorder->source_mapper = source_mapper_new(note_source_map, recorder->diagnostics);
	recorder->hints = hints_new(recorder->diagnostics, &recorder->options);
	if (kernel_warning())
		diagnostics_add(recorder->diagnostics, "warning", "", 0, "kernel",
				kernel_warning());
	if (open_given_table(recorder, error))
		recorder->capture = open_capture(options, error);
	if (recorder->capture)
		warn_of_ignored_bug(recorder);
	if (recorder->capture && options->event->source->open)
		recorder->source = options->event->source->open(recorder, &poller);
	start_profile(recorder);
	if (!recorder->capture || !select_targets(recorder, error) ||
	    !capture_start(recorder->capture, poller, error)) {
		profile_free(recorder_finish(recorder, &notes));
		return NULL;
	}
	recorder->symbolizer->profile->started_at = clock_now(CLOCK_REALTIME);
	recorder->started_at = clock_now(CLOCK_MONOTONIC);
	return recorder;
}

int recorder_fd(const struct recorder *recorder)
{
	return capture_fd(recorder->capture);
}

void recorder_work(struct recorder *recorder)
{
	struct capture_batch *batch = capture_next(recorder->capture);

	if (batch)
		pipeline_batch(recorder, batch);
}

uint64_t recorder_sample_count(const struct recorder *recorder)
{
	return recorder->sample_count;
}

static void note_unclassified(struct recorder *recorder)
{
	uint64_t count = recorder->unclassified;

	if (count < UNCLASSIFIED_WORTH_A_NOTE ||
	    percent(count, count + recorder->sample_count) <= HINT_THRESHOLD_PERCENT)
		return;

	g_autofree char *text = g_strdup_printf(
		"left out %" PRIu64
		" samples of processes that ended before they could be classified; --native keeps them",
		count);

	diagnostics_add(recorder->diagnostics, "warning", "", 0, "unclassified", text);
}

static void note_throttling(struct recorder *recorder, const struct capture_totals *totals)
{
	double share = percent(totals->passed_over, totals->taken);

	if (share <= HINT_THRESHOLD_PERCENT)
		return;

	g_autofree char *text = g_strdup_printf(
		"%u Hz was too fast for stacks of this depth, so only %.0f%% of the samples were taken, and each counts for those left out; the shares are still right",
		recorder->options.capture.frequency, 100 - share);

	diagnostics_add(recorder->diagnostics, "note", "", 0, "throttling", text);
}

/* While sampling goes on, the kernel's count of samples is ahead of the profile. */
static struct capture_totals note_totals(struct recorder *recorder, bool is_sampling)
{
	struct quality *quality = &recorder->symbolizer->profile->quality;
	struct capture_totals totals = capture_totals(recorder->capture);

	note_throttling(recorder, &totals);
	if (totals.lost || quality->degraded)
		diagnostics_add(recorder->diagnostics, "hint", "", 0, "loss", RING_ADVICE);
	if (recorder_source(recorder)->report)
		recorder_source(recorder)->report(recorder->source, &totals);
	totals.taken = is_sampling ? recorder->sample_count + totals.lost
				   : totals.taken - recorder->left_out;
	quality->taken = totals.taken - recorder->earlier.taken;
	quality->lost = totals.lost - recorder->earlier.lost;
	if (totals.descendants_missed)
		diagnostics_add(
			recorder->diagnostics, "warning", "", 0, "descendants",
			"there were too many descendants to follow them all; use --cgroup or -a");
	note_unclassified(recorder);
	return totals;
}

const struct profile *recorder_peek(struct recorder *recorder)
{
	struct profile *profile = recorder->symbolizer->profile;

	pipeline_flush(recorder);
	debug_names_collect(recorder->debug_names, profile);
	source_mapper_collect(recorder->source_mapper, profile);
	profile->duration = clock_now(CLOCK_MONOTONIC) - recorder->started_at;
	note_totals(recorder, true);
	return profile;
}

static void catch_up(struct recorder *recorder)
{
	struct pollfd batches = { .fd = recorder_fd(recorder), .events = POLLIN };
	uint64_t now = clock_now(CLOCK_MONOTONIC);

	capture_wake(recorder->capture);
	/* Under overload the rings are never empty. */
	while (recorder->taken_until < now &&
	       clock_now(CLOCK_MONOTONIC) - now < WAIT_BETWEEN_PROFILES) {
		poll(&batches, 1, WAIT_BETWEEN_PROFILES / MILLISECOND);
		recorder_work(recorder);
	}
	recorder->taken_until = MAX(recorder->taken_until, now);
}

static void report_targets(struct recorder *recorder)
{
	GHashTableIter iterator;
	struct target *target;

	g_hash_table_iter_init(&iterator, recorder->targets);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&target)) {
		if (target->samples.counted.tally.samples >= SAMPLES_TO_JUDGE_BY)
			target_report(target, recorder->diagnostics, recorder->hints);
	}
}

/* Nothing tells of code that has gone, so what is still in use is simply read again. */
static void forget_code(struct recorder *recorder)
{
	GHashTableIter iterator;
	struct target *target;

	g_hash_table_iter_init(&iterator, recorder->targets);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&target))
		runtime_set_forget(&target->runtimes);
	file_cache_drop_attached_caches(process_table_files(recorder->processes));
	pipeline_forget_unwinding(recorder);
	/* The heap would otherwise stay at the largest size that it has ever had. */
	malloc_trim(0);
}

struct profile *recorder_rotate(struct recorder *recorder, GStrv *notes)
{
	catch_up(recorder);
	pipeline_end_profile(recorder);
	recorder->earlier = note_totals(recorder, true);
	report_targets(recorder);
	if (recorder->taken_until / CACHE_LIFETIME != recorder->started_at / CACHE_LIFETIME)
		forget_code(recorder);

	struct profile *profile = finish_profile(recorder);

	profile->duration = recorder->taken_until - recorder->started_at;
	recorder->started_at = recorder->taken_until;
	start_profile(recorder);

	uint64_t end = profile->started_at + profile->duration;
	uint64_t by_clock = recorder->started_at + recorder->symbolizer->clock_offset;

	/* The two differ only if the clock has been set, or the host suspended. */
	recorder->symbolizer->profile->started_at =
		MAX(end, by_clock) - MIN(end, by_clock) < SECOND ? end : by_clock;
	*notes = diagnostics_take(recorder->diagnostics);
	return profile;
}

static void take_last_batches(struct recorder *recorder)
{
	for (struct capture_batch *batch; (batch = capture_next(recorder->capture));)
		pipeline_batch(recorder, batch);
}

void recorder_stop(struct recorder *recorder)
{
	capture_stop(recorder->capture);
	if (recorder_source(recorder)->stop) {
		take_last_batches(recorder);
		recorder_source(recorder)->stop(recorder->source);
	}
	recorder->symbolizer->profile->duration = clock_now(CLOCK_MONOTONIC) - recorder->started_at;
	take_last_batches(recorder);

	struct capture_totals totals = note_totals(recorder, false);

	if (recorder->options.capture.verbose && totals.taken) {
		g_autofree char *text = g_strdup_printf(
			"BPF took %.1f microseconds for each sample",
			(double)totals.time_in_bpf / (double)totals.taken / MICROSECOND);

		diagnostics_add(recorder->diagnostics, "note", "", 0, "cost", text);
	}
}

bool recorder_await_debug_files(struct recorder *recorder, uint64_t max_wait)
{
	return debug_names_wait(recorder->debug_names, recorder->symbolizer->profile, max_wait) &&
	       source_mapper_wait(recorder->source_mapper, max_wait);
}

bool recorder_check(const struct recorder *recorder, GError **error)
{
	const struct source *source = recorder_source(recorder);

	return !source->check_result || source->check_result(recorder->source, error);
}
