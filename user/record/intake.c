#include "user/record/intake.h"

#include "user/profile/thread_states.h"
#include "user/record/allocations.h"
#include "user/record/code_keeper.h"
#include "user/record/event_decoder.h"
#include "user/record/truncations.h"
#include "user/record/wall_time.h"
#include "user/unwind/chain.h"

#define SWEEP_INTERVAL (100 * MILLISECOND)
#define HURRY_TIME (2 * SECOND)
#define MAX_WAITING_SAMPLES 262144

G_STATIC_ASSERT(sizeof(struct chain_link) == sizeof(struct chain_frame));
G_STATIC_ASSERT(THREAD_IN_IO + 1 == STATE_COUNT);

static void count_all(struct recorder *recorder, struct observer *observer)
{
	if (recorder_mode(recorder) == MODE_ALLOCATIONS)
		allocations_give_up(recorder, observer);
	g_hash_table_remove_all(observer->samples.held);
	sample_queue_flush(&observer->samples, recorder->builder);
}

void intake_retire(struct process *process, void *context)
{
	struct recorder *recorder = context;
	struct observer *observer = g_steal_pointer(&process->observer);

	if (!observer)
		return;
	count_all(recorder, observer);
	recorder->builder->profile->quality.skipped_entries += jit_tables_skipped(process);
	observer_report(observer, recorder->notes, recorder->hints);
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
		process_table_thread_exit(recorder->processes, change->pid);
		break;
	case CHANGE_MAPPING:
		apply_mapping(recorder, change);
		break;
	}
}

struct observer *intake_observer(struct recorder *recorder, struct process *process)
{
	if (process->observer)
		return process->observer;
	process->observer = observer_new(process);
	g_hash_table_add(recorder->observers, process->observer);
	if (recorder->given_table &&
	    process->pid == g_array_index(recorder->options.pids, uint32_t, 0))
		jit_tables_add(process, recorder->given_table);
	return process->observer;
}

static struct observer *observe(struct recorder *recorder, const struct sample_event *event,
				uint64_t batch_time)
{
	struct process_facts facts = event_facts(event);
	bool is_in_transition =
		(event->flags & SAMPLE_NO_USER_STACK) && !(event->flags & SAMPLE_KERNEL_THREAD);
	struct process *process = process_table_find(recorder->processes, event->process.pid,
						     event->time, is_in_transition ? NULL : &facts);
	struct observer *observer = intake_observer(recorder, process);

	if (!is_in_transition && observer->prepared_for != batch_time) {
		observer_prepare(observer, recorder->capture, event, &recorder->options);
		observer->prepared_for = batch_time;
		if (recorder_mode(recorder) == MODE_ALLOCATIONS)
			allocations_hook(recorder, observer);
	}
	return observer;
}

/* With -e alloc, frames are taken off afterwards, so none can be shared. */
static bool unwind(struct recorder *recorder, struct observer *observer,
		   const struct sample_event *event, const struct snapshot *snapshot,
		   GArray **stacks)
{
	struct unwinder *unwinder = recorder->unwinder;
	struct stepper stepper = runtime_set_stepper(&observer->runtimes);

	g_array_set_size(unwinder->frames, 0);
	unwinder->shared_frames = 0;
	if (event->flags & SAMPLE_NO_USER_STACK)
		return true;
	if (recorder->options.capture.frame_pointers_only)
		return unwinder_follow_chain(unwinder, observer->process, snapshot,
					     (const struct chain_frame *)event->payload,
					     event->chain_depth);
	if (recorder_mode(recorder) == MODE_ALLOCATIONS)
		return unwinder_run(unwinder, observer->process, snapshot, stepper, NULL);

	struct last_stack *last = last_stacks_get(&recorder->last_stacks, event->tid);
	bool is_whole = unwinder_run(unwinder, observer->process, snapshot, stepper, last->trail);

	*stacks = g_array_set_size(last->stacks, (guint)unwinder->shared_frames);
	return is_whole;
}

static void add_by_mode(struct recorder *recorder, struct observer *observer,
			const struct sample_event *event, const struct unwound_sample *unwound)
{
	struct pending_sample sample =
		sample_queue_prepare(&observer->samples, recorder->builder, unwound);

	if (sample.is_unnamed || unwound->truncation)
		capture_hurry(recorder->capture, event->time + HURRY_TIME);
	switch (recorder_mode(recorder)) {
	case MODE_PERF_EVENT:
		sample_queue_add(&observer->samples, recorder->builder, &sample);
		break;
	case MODE_WALL:
		wall_time_add(recorder, observer, event, &sample);
		break;
	case MODE_ALLOCATIONS:
		allocations_add(recorder, observer, event, &sample);
		break;
	}
}

static void take_sample(struct recorder *recorder, struct observer *observer,
			const struct sample_event *event)
{
	struct profile *profile = recorder->builder->profile;
	bool is_running = event->state == THREAD_RUNNING;
	uint64_t count = is_running ? 1 : event->period / profile->period;

	if (event->flags & SAMPLE_IS_CLASS)
		allocations_take_class(recorder, observer, event);
	if (event->flags & (SAMPLE_REMINDER | SAMPLE_IS_CLASS))
		return;
	if (!observer->is_included && !recorder->options.takes_native) {
		recorder->left_out += count;
		if (!(event->flags & (SAMPLE_NO_USER_STACK | SAMPLE_KERNEL_THREAD)) &&
		    !address_space_count(&observer->process->space))
			recorder->unclassified += count;
		return;
	}

	struct snapshot snapshot = event_snapshot(event);
	GArray *frames = recorder->unwinder->frames;
	struct unwound_sample sample = {
		.moment = snapshot.moment,
		.frames = frames,
		.kernel_frames = (const uint64_t *)event->kernel_frames,
		.kernel_depth = event->kernel_depth,
		.is_kernel_stack_cut = event->flags & SAMPLE_KERNEL_STACK_CUT,
		.count = count,
		.value = event->period,
		.is_degraded = event->flags & SAMPLE_DEGRADED,
		.is_named_from_memory = runtime_set_reads_names(&observer->runtimes),
	};

	if (!unwind(recorder, observer, event, &snapshot, &sample.stacks))
		sample.truncation = cause_of_truncation(recorder->unwinder);
	sample.thread = observer_thread(
		observer, recorder->builder, event, recorder->unwinder,
		recorder_mode(recorder) == MODE_WALL ? state_names[event->state] : NULL);
	if (recorder_mode(recorder) == MODE_ALLOCATIONS) {
		allocations_trim(frames);
	} else if (recorder->options.keeps_code && frames->len && !event->kernel_depth) {
		struct cursor leaf = cursor_start(observer->process, &snapshot);

		keep_code_of_leaf(recorder->builder, &leaf,
				  &g_array_index(frames, struct frame, 0));
	}
	add_by_mode(recorder, observer, event, &sample);
	profile->quality.degraded += !!(event->flags & SAMPLE_DEGRADED);
	recorder->sample_count += count;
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

void intake_flush(struct recorder *recorder)
{
	flush_queues_from(recorder, 0);
}

void intake_end_profile(struct recorder *recorder)
{
	GHashTableIter iterator;
	struct observer *observer;

	capture_refresh_threads(recorder->capture);
	g_hash_table_iter_init(&iterator, recorder->observers);
	while (g_hash_table_iter_next(&iterator, (void **)&observer, NULL))
		count_all(recorder, observer);
}

void intake_forget_unwinding(struct recorder *recorder)
{
	last_stacks_forget(&recorder->last_stacks);
	unwinder_free(recorder->unwinder);
	recorder->unwinder = unwinder_new();
}

static void retry_failures(struct recorder *recorder, uint64_t time)
{
	GHashTableIter iterator;
	struct observer *observer;
	bool has_retried = false;

	g_hash_table_iter_init(&iterator, recorder->observers);
	while (g_hash_table_iter_next(&iterator, (void **)&observer, NULL)) {
		if (!observer->retry_at || time < observer->retry_at || observer->process->ended_at)
			continue;
		/* What has been learnt is better than what could be now. */
		if (process_is_on_hung_mount(observer->process))
			continue;
		observer_retry(observer, recorder->capture);
		has_retried = true;
	}
	if (has_retried)
		intake_forget_unwinding(recorder);
}

static void sweep(struct recorder *recorder, uint64_t time)
{
	GHashTableIter iterator;
	struct observer *observer;
	size_t waiting = 0;
	size_t longest = 0;

	recorder->swept_at = time;
	process_table_sweep(recorder->processes, time);
	retry_failures(recorder, time);
	g_hash_table_iter_init(&iterator, recorder->observers);
	while (g_hash_table_iter_next(&iterator, (void **)&observer, NULL)) {
		sample_queue_settle(&observer->samples, recorder->builder);
		waiting += observer->samples.waiting->len;
		longest = MAX(longest, observer->samples.waiting->len);
	}
	if (waiting > MAX_WAITING_SAMPLES)
		flush_queues_from(recorder, longest / 2);
}

void intake_batch(struct recorder *recorder, struct capture_batch *batch)
{
	g_autofree struct observer **observers = g_new(struct observer *, batch->samples->len);

	for (guint i = 0; i < batch->changes->len; i++)
		apply_change(recorder, batch->changes->pdata[i]);
	if (batch->changes_were_lost)
		process_table_changes_lost(recorder->processes);
	/* Every process is opened before any is unwound, which can take longer than it lives. */
	for (guint i = 0; i < batch->samples->len; i++) {
		uint64_t failures = passing_failures();

		observers[i] = observe(recorder, batch->samples->pdata[i], batch->time);
		observer_check_failures(observers[i], failures);
	}
	for (guint i = 0; i < batch->samples->len; i++) {
		uint64_t failures = passing_failures();

		take_sample(recorder, observers[i], batch->samples->pdata[i]);
		observer_check_failures(observers[i], failures);
	}
	refiner_collect(recorder->refiner, recorder->builder->profile);
	if (batch->repeats)
		wall_time_repeat(recorder, batch);
	if (!batch->is_partial)
		recorder->taken_until = batch->time;
	if (!batch->is_partial && batch->time - recorder->swept_at >= SWEEP_INTERVAL)
		sweep(recorder, batch->time);
	capture_batch_free(batch);
}
