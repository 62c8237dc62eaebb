#include "user/record/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "user/capture/host_checks.h"
#include "user/process/proc_files.h"
#include "user/process/process_table.h"
#include "user/record/code_keeper.h"
#include "user/record/event_decoder.h"
#include "user/record/observer.h"
#include "user/unwind/chain.h"

#define SWEEP_INTERVAL (100 * MILLISECOND)
#define MAX_WAITING_SAMPLES 262144

G_STATIC_ASSERT(sizeof(struct chain_link) == sizeof(struct chain_frame));

struct recorder {
	struct record_options options;
	struct capture *capture;
	struct process_table *processes;
	GHashTable *observers; /* a set */
	struct unwinder *unwinder;
	struct builder *builder;
	struct kallsyms *kernel_symbols;
	struct live_table *given_table;
	struct notes *notes;
	uint64_t started_at;
	uint64_t swept_at;
	uint64_t sample_count;
	uint64_t left_out; /* samples of processes that turned out not to be JIT processes */
};

static void retire(struct process *process, void *context)
{
	struct recorder *recorder = context;
	struct observer *observer = g_steal_pointer(&process->observer);

	if (!observer)
		return;
	sample_queue_flush(&observer->samples, recorder->builder);
	recorder->builder->profile->quality.skipped_entries += jit_tables_skipped(process);
	observer_report(observer, recorder->notes);
	g_hash_table_remove(recorder->observers, observer);
	observer_free(observer, recorder->capture);
}

static void apply_mapping(struct recorder *recorder, struct process_change *change)
{
	struct mapping template = {
		.start = change->start,
		.end = change->start + change->size,
		.offset = change->offset,
		.inode = change->inode,
		.created_at = change->time,
		.path = change->path,
		.shared = change->shared,
	};
	struct process *process = process_table_map(recorder->processes, change->pid, &template);

	if (process && process->observer)
		observer_reconsider(process->observer, recorder->capture);
}

static void apply_change(struct recorder *recorder, struct process_change *change)
{
	switch (change->type) {
	case CHANGE_FORK:
		process_table_fork(recorder->processes, change->time, change->parent_pid,
				   change->pid);
		break;
	case CHANGE_EXEC:
		process_table_exec(recorder->processes, change->time, change->pid);
		break;
	case CHANGE_THREAD_EXIT:
		process_table_thread_exit(recorder->processes, change->pid, change->tid);
		break;
	case CHANGE_MAPPING:
		apply_mapping(recorder, change);
		break;
	}
}

static struct observer *observe(struct recorder *recorder, const struct sample_event *event,
				uint64_t batch_time)
{
	struct process_facts facts = event_facts(event);
	bool is_in_transition =
		(event->flags & SAMPLE_NO_USER_STACK) && !(event->flags & SAMPLE_KERNEL_THREAD);
	struct process *process = process_table_find(recorder->processes, event->process.pid,
						     event->time, is_in_transition ? NULL : &facts);

	if (!process->observer) {
		process->observer = observer_new(process);
		g_hash_table_add(recorder->observers, process->observer);
		if (recorder->given_table &&
		    process->pid == g_array_index(recorder->options.pids, uint32_t, 0))
			jit_tables_add(process, recorder->given_table);
	}

	struct observer *observer = process->observer;

	if (!is_in_transition && observer->prepared_for != batch_time) {
		observer_prepare(observer, recorder->capture, event, &recorder->options);
		observer->prepared_for = batch_time;
	}
	return observer;
}

static bool unwind(struct recorder *recorder, struct observer *observer,
		   const struct sample_event *event, const struct snapshot *snapshot)
{
	g_array_set_size(recorder->unwinder->frames, 0);
	if (event->flags & SAMPLE_NO_USER_STACK)
		return true;
	if (recorder->options.capture.frame_pointers_only)
		return unwinder_follow_chain(recorder->unwinder, observer->process, snapshot,
					     (const struct chain_frame *)event->payload,
					     event->chain_depth);
	return unwinder_run(recorder->unwinder, observer->process, snapshot,
			    runtime_set_stepper(&observer->runtimes));
}

static void take_sample(struct recorder *recorder, struct observer *observer,
			const struct sample_event *event)
{
	if (event->flags & SAMPLE_REMINDER)
		return;
	if (!observer->is_included && !recorder->options.takes_native) {
		recorder->left_out++;
		return;
	}

	struct snapshot snapshot = event_snapshot(event);
	struct unwound_sample sample = {
		.moment = snapshot.moment,
		.frames = recorder->unwinder->frames,
		.kernel_frames = (const uint64_t *)event->kernel_frames,
		.kernel_depth = event->kernel_depth,
		.value = event->period,
	};

	sample.is_whole = unwind(recorder, observer, event, &snapshot);
	sample.thread = observer_thread(observer, recorder->builder, event, sample.frames);
	if (recorder->options.keeps_code && sample.frames->len && !event->kernel_depth) {
		struct cursor leaf = cursor_start(observer->process, &snapshot);

		keep_code_of_leaf(recorder->builder, &leaf,
				  &g_array_index(sample.frames, struct frame, 0));
	}
	sample_queue_add(&observer->samples, recorder->builder, &sample);
	recorder->builder->profile->quality.degraded += !!(event->flags & SAMPLE_DEGRADED);
	recorder->sample_count++;
}

/* Only the long queues are cut short: a process that names nothing must not cost others names. */
static void flush_queues_from(struct recorder *recorder, size_t length)
{
	GHashTableIter iterator;
	struct observer *observer;

	g_hash_table_iter_init(&iterator, recorder->observers);
	while (g_hash_table_iter_next(&iterator, (void **)&observer, NULL)) {
		if (observer->samples.waiting->len >= length)
			sample_queue_flush(&observer->samples, recorder->builder);
	}
}

static void sweep(struct recorder *recorder, uint64_t time)
{
	GHashTableIter iterator;
	struct observer *observer;
	size_t waiting = 0;
	size_t longest = 0;

	recorder->swept_at = time;
	process_table_sweep(recorder->processes, time);
	g_hash_table_iter_init(&iterator, recorder->observers);
	while (g_hash_table_iter_next(&iterator, (void **)&observer, NULL)) {
		sample_queue_settle(&observer->samples, recorder->builder);
		waiting += observer->samples.waiting->len;
		longest = MAX(longest, observer->samples.waiting->len);
	}
	if (waiting > MAX_WAITING_SAMPLES)
		flush_queues_from(recorder, longest / 2);
}

static void take_batch(struct recorder *recorder, struct capture_batch *batch)
{
	g_autofree struct observer **observers = g_new(struct observer *, batch->samples->len);

	for (guint i = 0; i < batch->changes->len; i++)
		apply_change(recorder, batch->changes->pdata[i]);
	if (batch->changes_were_lost)
		process_table_changes_lost(recorder->processes);
	/* Every process is got hold of before any is unwound, which can take longer than it lives.
	 */
	for (guint i = 0; i < batch->samples->len; i++)
		observers[i] = observe(recorder, batch->samples->pdata[i], batch->time);
	for (guint i = 0; i < batch->samples->len; i++)
		take_sample(recorder, observers[i], batch->samples->pdata[i]);
	if (!batch->is_partial && batch->time - recorder->swept_at >= SWEEP_INTERVAL)
		sweep(recorder, batch->time);
	capture_batch_free(batch);
}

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

/* The pids go in first, so that a child that is born during the search is not missed. */
static bool select_targets(struct recorder *recorder, GError **error)
{
	const struct record_options *options = &recorder->options;

	if (options->capture.scope != SCOPE_PROCESSES)
		return true;
	if (!add_targets(recorder, options->pids, error))
		return false;
	if (options->awaits_exec)
		return true;

	g_autoptr(GArray) descendants = proc_with_descendants(options->pids);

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

static struct profile *new_profile(const struct capture_options *options)
{
	bool is_clock = perf_event_kind_is_clock(options->event);
	struct profile *profile = is_clock ? profile_new("cpu", "nanoseconds")
					   : profile_new(options->event->name, "count");

	profile->period = is_clock ? SECOND / options->frequency : 1;
	return profile;
}

/* Retires every process, and so counts every sample that is still waiting. */
static struct profile *dismantle(struct recorder *recorder)
{
	process_table_free(recorder->processes);

	struct profile *profile = builder_finish(recorder->builder, &recorder->kernel_symbols);

	if (recorder->kernel_symbols && kallsyms_is_empty(recorder->kernel_symbols))
		notes_add(
			recorder->notes, "hint", "", 0, "kallsyms",
			"kernel frames have no names; that takes CAP_SYSLOG, and kernel.kptr_restrict below 2");
	capture_close(recorder->capture);
	g_clear_pointer(&recorder->given_table, live_table_unref);
	g_hash_table_unref(recorder->observers);
	unwinder_free(recorder->unwinder);
	kallsyms_free(recorder->kernel_symbols);
	return profile;
}

struct recorder *recorder_start(const struct record_options *options, GError **error)
{
	struct recorder *recorder = g_new0(struct recorder, 1);

	recorder->options = *options;
	recorder->processes =
		process_table_new(options->capture.scope != SCOPE_PROCESSES, retire, recorder);
	recorder->observers = g_hash_table_new(NULL, NULL);
	recorder->unwinder = unwinder_new();
	recorder->builder = builder_new(new_profile(&options->capture), options->asks_debuginfod);
	recorder->notes = notes_new();
	if (kernel_warning())
		notes_add(recorder->notes, "warning", "", 0, "kernel", kernel_warning());
	if (open_given_table(recorder, error) &&
	    (recorder->capture = capture_open(&options->capture, error)) &&
	    select_targets(recorder, error) && capture_start(recorder->capture, error)) {
		recorder->builder->profile->started_at = clock_now(CLOCK_REALTIME);
		recorder->started_at = clock_now(CLOCK_MONOTONIC);
		return recorder;
	}
	profile_free(dismantle(recorder));
	notes_free(recorder->notes);
	g_free(recorder);
	return NULL;
}

int recorder_fd(const struct recorder *recorder)
{
	return capture_fd(recorder->capture);
}

void recorder_work(struct recorder *recorder)
{
	struct capture_batch *batch = capture_next(recorder->capture);

	if (batch)
		take_batch(recorder, batch);
}

uint64_t recorder_sample_count(const struct recorder *recorder)
{
	return recorder->sample_count;
}

static void note_totals(struct recorder *recorder, struct quality *quality)
{
	struct capture_totals totals = capture_totals(recorder->capture);

	quality->taken = totals.taken - recorder->left_out;
	quality->lost = totals.lost;
	if (quality->lost || quality->degraded)
		notes_add(recorder->notes, "hint", "", 0, "loss",
			  "the ring buffer overflowed; use a lower -F or a larger --buffer");
	if (totals.descendants_missed)
		notes_add(recorder->notes, "warning", "", 0, "descendants",
			  "there were too many descendants to follow them all; use --cgroup or -a");
}

const struct profile *recorder_peek(struct recorder *recorder)
{
	struct profile *profile = recorder->builder->profile;
	GHashTableIter iterator;
	struct observer *observer;

	g_hash_table_iter_init(&iterator, recorder->observers);
	while (g_hash_table_iter_next(&iterator, (void **)&observer, NULL))
		sample_queue_flush(&observer->samples, recorder->builder);
	builder_catch_up(recorder->builder, &recorder->kernel_symbols);
	profile->duration = clock_now(CLOCK_MONOTONIC) - recorder->started_at;
	profile->quality.lost = capture_totals(recorder->capture).lost;
	profile->quality.taken = recorder->sample_count + profile->quality.lost;
	return profile;
}

void recorder_stop(struct recorder *recorder)
{
	struct profile *profile = recorder->builder->profile;

	capture_stop(recorder->capture);
	profile->duration = clock_now(CLOCK_MONOTONIC) - recorder->started_at;
	for (struct capture_batch *batch; (batch = capture_next(recorder->capture));)
		take_batch(recorder, batch);
	note_totals(recorder, &profile->quality);
}

struct profile *recorder_finish(struct recorder *recorder, GStrv *notes)
{
	struct profile *profile = dismantle(recorder);

	drop_cold_code(profile);
	*notes = notes_take(recorder->notes);
	notes_free(recorder->notes);
	g_free(recorder);
	return profile;
}
