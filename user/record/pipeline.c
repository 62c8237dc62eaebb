#include "user/record/pipeline.h"

#include "user/profile/thread_states.h"
#include "user/record/asm_capture.h"
#include "user/record/record_decoder.h"
#include "user/record/truncations.h"
#include "user/source/alloc/alloc.h"
#include "user/source/wall/wall.h"
#include "user/unwind/by_frame_pointer.h"

#define SWEEP_INTERVAL (100 * MILLISECOND)
#define HURRY_TIME (2 * SECOND)
#define MAX_WAITING_SAMPLES 262144

G_STATIC_ASSERT(sizeof(struct chain_link) == sizeof(struct chain_frame));
G_STATIC_ASSERT(THREAD_IN_IO + 1 == STATE_COUNT);

static void count_all(struct recorder *recorder, struct target *target)
{
	if (recorder_mode(recorder) == MODE_ALLOCATIONS)
		allocations_give_up(recorder, target);
	g_hash_table_remove_all(target->samples.held);
	pending_stacks_flush(&target->samples, recorder->symbolizer);
}

void pipeline_retire(struct process *process, void *context)
{
	struct recorder *recorder = context;
	struct target *target = g_steal_pointer(&process->observer);

	if (!target)
		return;
	count_all(recorder, target);
	recorder->symbolizer->profile->quality.skipped_entries += jit_tables_skipped(process);
	target_report(target, recorder->diagnostics, recorder->hints);
	g_hash_table_remove(recorder->targets, target);
	target_free(target, recorder->capture);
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
		target_unignore(process->observer, recorder->capture);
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

struct target *pipeline_target(struct recorder *recorder, struct process *process)
{
	if (process->observer)
		return process->observer;
	process->observer = target_new(process);
	g_hash_table_add(recorder->targets, process->observer);
	if (recorder->given_table &&
	    process->pid == g_array_index(recorder->options.pids, uint32_t, 0))
		jit_tables_add(process, recorder->given_table);
	return process->observer;
}

static struct target *observe(struct recorder *recorder, const struct sample_event *event,
			      uint64_t batch_time)
{
	struct process_facts facts = event_facts(event);
	bool is_in_transition =
		(event->flags & SAMPLE_NO_USER_STACK) && !(event->flags & SAMPLE_KERNEL_THREAD);
	struct process *process = process_table_find(recorder->processes, event->process.pid,
						     event->time, is_in_transition ? NULL : &facts);
	struct target *target = pipeline_target(recorder, process);

	if (!is_in_transition && target->prepared_for != batch_time) {
		target_sync(target, recorder->capture, event, &recorder->options);
		target->prepared_for = batch_time;
		if (recorder_mode(recorder) == MODE_ALLOCATIONS)
			allocations_hook(recorder, target);
	}
	return target;
}

/* With -e alloc, frames are taken off afterwards, so none can be shared. */
static bool unwind(struct recorder *recorder, struct target *target,
		   const struct sample_event *event, const struct snapshot *snapshot,
		   GArray **stacks)
{
	struct unwinder *unwinder = recorder->unwinder;
	struct stepper stepper = runtime_set_stepper(&target->runtimes);

	g_array_set_size(unwinder->frames, 0);
	unwinder->shared_frames = 0;
	if (event->flags & SAMPLE_NO_USER_STACK)
		return true;
	if (recorder->options.capture.frame_pointers_only)
		return unwinder_follow_chain(unwinder, target->process, snapshot,
					     (const struct chain_frame *)event->payload,
					     event->chain_depth);
	if (recorder_mode(recorder) == MODE_ALLOCATIONS)
		return unwinder_run(unwinder, target->process, snapshot, stepper, NULL);

	struct last_stack *last = last_stacks_get(&recorder->last_stacks, event->tid);
	bool is_whole = unwinder_run(unwinder, target->process, snapshot, stepper, last->trail);

	*stacks = g_array_set_size(last->stacks, (guint)unwinder->shared_frames);
	return is_whole;
}

static void add_by_mode(struct recorder *recorder, struct target *target,
			const struct sample_event *event, const struct unwound_sample *unwound)
{
	struct pending_sample sample =
		pending_stacks_prepare(&target->samples, recorder->symbolizer, unwound);

	if (sample.is_unnamed || unwound->truncation)
		capture_hurry(recorder->capture, event->time + HURRY_TIME);
	switch (recorder_mode(recorder)) {
	case MODE_PERF_EVENT:
		pending_stacks_add(&target->samples, recorder->symbolizer, &sample);
		break;
	case MODE_WALL:
		wall_time_add(recorder, target, event, &sample);
		break;
	case MODE_ALLOCATIONS:
		allocations_add(recorder, target, event, &sample);
		break;
	}
}

static void take_sample(struct recorder *recorder, struct target *target,
			const struct sample_event *event)
{
	struct profile *profile = recorder->symbolizer->profile;
	bool is_running = event->state == THREAD_RUNNING;
	uint64_t count = is_running ? 1 : event->period / profile->period;

	if (event->flags & SAMPLE_IS_CLASS)
		allocations_take_class(recorder, target, event);
	if (event->flags & (SAMPLE_REMINDER | SAMPLE_IS_CLASS))
		return;
	if (!target->is_included && !recorder->options.takes_native) {
		recorder->left_out += count;
		if (!(event->flags & (SAMPLE_NO_USER_STACK | SAMPLE_KERNEL_THREAD)) &&
		    !address_space_count(&target->process->space))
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
		.is_named_from_memory = runtime_set_reads_names(&target->runtimes),
	};

	if (!unwind(recorder, target, event, &snapshot, &sample.stacks))
		sample.truncation = cause_of_truncation(recorder->unwinder);
	sample.thread = target_thread(
		target, recorder->symbolizer, event, recorder->unwinder,
		recorder_mode(recorder) == MODE_WALL ? state_names[event->state] : NULL);
	if (recorder_mode(recorder) == MODE_ALLOCATIONS) {
		allocations_trim(frames);
	} else if (recorder->options.keeps_code && frames->len && !event->kernel_depth) {
		struct cursor leaf = cursor_start(target->process, &snapshot);

		keep_code_of_leaf(recorder->symbolizer, &leaf,
				  &g_array_index(frames, struct frame, 0));
	}
	add_by_mode(recorder, target, event, &sample);
	profile->quality.degraded += !!(event->flags & SAMPLE_DEGRADED);
	recorder->sample_count += count;
}

/* Only the long queues are cut short: a process that names nothing must not cost others names. */
static void flush_queues_from(struct recorder *recorder, size_t length)
{
	GHashTableIter iterator;
	struct target *target;

	g_hash_table_iter_init(&iterator, recorder->targets);
	while (g_hash_table_iter_next(&iterator, (void **)&target, NULL)) {
		if (target->samples.waiting->len >= length)
			pending_stacks_flush(&target->samples, recorder->symbolizer);
	}
}

void pipeline_flush(struct recorder *recorder)
{
	flush_queues_from(recorder, 0);
}

void pipeline_end_profile(struct recorder *recorder)
{
	GHashTableIter iterator;
	struct target *target;

	capture_refresh_threads(recorder->capture);
	g_hash_table_iter_init(&iterator, recorder->targets);
	while (g_hash_table_iter_next(&iterator, (void **)&target, NULL))
		count_all(recorder, target);
}

void pipeline_forget_unwinding(struct recorder *recorder)
{
	last_stacks_forget(&recorder->last_stacks);
	unwinder_free(recorder->unwinder);
	recorder->unwinder = unwinder_new();
}

static void retry_failures(struct recorder *recorder, uint64_t time)
{
	GHashTableIter iterator;
	struct target *target;
	bool has_retried = false;

	g_hash_table_iter_init(&iterator, recorder->targets);
	while (g_hash_table_iter_next(&iterator, (void **)&target, NULL)) {
		if (!target->retry_at || time < target->retry_at || target->process->ended_at)
			continue;
		/* What has been learnt is better than what could be now. */
		if (process_is_on_hung_mount(target->process))
			continue;
		target_retry(target, recorder->capture);
		has_retried = true;
	}
	if (has_retried)
		pipeline_forget_unwinding(recorder);
}

static void sweep(struct recorder *recorder, uint64_t time)
{
	GHashTableIter iterator;
	struct target *target;
	size_t waiting = 0;
	size_t longest = 0;

	recorder->swept_at = time;
	process_table_sweep(recorder->processes, time);
	retry_failures(recorder, time);
	g_hash_table_iter_init(&iterator, recorder->targets);
	while (g_hash_table_iter_next(&iterator, (void **)&target, NULL)) {
		pending_stacks_settle(&target->samples, recorder->symbolizer);
		waiting += target->samples.waiting->len;
		longest = MAX(longest, target->samples.waiting->len);
	}
	if (waiting > MAX_WAITING_SAMPLES)
		flush_queues_from(recorder, longest / 2);
}

void pipeline_batch(struct recorder *recorder, struct capture_batch *batch)
{
	g_autofree struct target **targets = g_new(struct target *, batch->samples->len);

	for (guint i = 0; i < batch->changes->len; i++)
		apply_change(recorder, batch->changes->pdata[i]);
	if (batch->changes_were_lost)
		process_table_changes_lost(recorder->processes);
	/* Every process is opened before any is unwound, which can take longer than it lives. */
	for (guint i = 0; i < batch->samples->len; i++) {
		uint64_t failures = passing_failures();

		targets[i] = observe(recorder, batch->samples->pdata[i], batch->time);
		target_check_failures(targets[i], failures);
	}
	for (guint i = 0; i < batch->samples->len; i++) {
		uint64_t failures = passing_failures();

		take_sample(recorder, targets[i], batch->samples->pdata[i]);
		target_check_failures(targets[i], failures);
	}
	debug_names_collect(recorder->debug_names, recorder->symbolizer->profile);
	if (batch->repeats)
		wall_time_repeat(recorder, batch);
	if (!batch->is_partial)
		recorder->taken_until = batch->time;
	if (!batch->is_partial && batch->time - recorder->swept_at >= SWEEP_INTERVAL)
		sweep(recorder, batch->time);
	capture_batch_free(batch);
}
