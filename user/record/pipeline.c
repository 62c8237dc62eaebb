#include "user/record/pipeline.h"

#include <malloc.h>

#include "user/process/memory.h"
#include "user/record/asm_capture.h"
#include "user/record/record_decoder.h"
#include "user/unwind/by_frame_pointer.h"

#define SWEEP_INTERVAL (100 * MILLISECOND)
#define HURRY_TIME (2 * SECOND)
#define MAX_WAITING_SAMPLES 262144

static void count_all(struct recorder *recorder, struct target *target)
{
	if (recorder_source(recorder)->give_up)
		recorder_source(recorder)->give_up(recorder->source, target);
	g_hash_table_remove_all(target->samples.held);
	pending_stacks_flush(&target->samples, recorder->symbolizer);
}

static void reset_in_source(struct recorder *recorder, struct target *target, bool has_gone)
{
	if (recorder_source(recorder)->target_reset)
		recorder_source(recorder)->target_reset(recorder->source, target, has_gone);
}

void pipeline_retire(struct process *process, void *context)
{
	struct recorder *recorder = context;
	struct target *target = g_hash_table_lookup(recorder->targets, process);

	if (!target)
		return;
	count_all(recorder, target);
	recorder->symbolizer->profile->quality.skipped_entries += jit_tables_skipped(process);
	target_report(target, recorder->diagnostics, recorder->hints);
	reset_in_source(recorder, target, true);
	g_hash_table_remove(recorder->targets, process);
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
	struct target *target = g_hash_table_lookup(recorder->targets, process);

	if (target)
		target_unignore(target, recorder->capture);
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
	struct target *target = g_hash_table_lookup(recorder->targets, process);

	if (target)
		return target;
	target = target_new(process);
	g_hash_table_insert(recorder->targets, process, target);
	if (recorder->given_table &&
	    process->pid == g_array_index(recorder->options.pids, uint32_t, 0))
		jit_tables_add(process, recorder->given_table);
	return target;
}

struct target *pipeline_find_target(struct recorder *recorder, uint32_t pid, uint64_t time)
{
	return g_hash_table_lookup(recorder->targets,
				   process_table_find(recorder->processes, pid, time, NULL));
}

/*
 * Workers borrow their parent's read plan for their first samples. The parent of a pool hardly ever
 * runs, so it would never get one.
 */
static void plan_for_siblings(struct recorder *recorder, const struct target *target)
{
	struct process *parent = target->process->parent;

	if (parent && target->settings.probes.plan.length && !parent->ended_at &&
	    recorder->options.capture.scope != SCOPE_PROCESSES &&
	    !g_hash_table_contains(recorder->targets, parent) && process_identify(parent))
		target_detect(pipeline_target(recorder, parent), recorder->capture);
}

static struct target *sync_target(struct recorder *recorder, const struct record *record,
				  uint64_t batch_time)
{
	struct process_facts facts = record_facts(record);
	bool is_in_transition =
		(record->flags & RECORD_NO_USER_STACK) && !(record->flags & RECORD_KERNEL_THREAD);
	struct process *process =
		process_table_find(recorder->processes, record->process.pid, record->time,
				   is_in_transition ? NULL : &facts);
	struct target *target = pipeline_target(recorder, process);

	if (is_in_transition || target->prepared_for == batch_time)
		return target;
	target_sync(target, recorder->capture, record, &recorder->options);
	plan_for_siblings(recorder, target);
	target->prepared_for = batch_time;
	if (recorder_source(recorder)->target_synced)
		recorder_source(recorder)->target_synced(recorder->source, target);
	return target;
}

/* Returns why the stack is truncated, or CAUSE_NONE. */
static enum cause unwind(struct recorder *recorder, struct target *target,
			 const struct record *record, const struct snapshot *snapshot,
			 struct bytes chain)
{
	unwinder_reset(recorder->unwinder);
	if (record->flags & RECORD_NO_USER_STACK)
		return CAUSE_NONE;
	if (recorder->options.capture.frame_pointers_only)
		return unwinder_follow_chain(recorder->unwinder, target->process, snapshot,
					     chain.data, chain.size / sizeof(struct chain_link));
	return runtime_set_unwind(&target->runtimes, recorder->unwinder, target->process, snapshot);
}

static void leave_out(struct recorder *recorder, const struct target *target,
		      const struct record *record)
{
	recorder->left_out += record->samples;
	if (!(record->flags & (RECORD_NO_USER_STACK | RECORD_KERNEL_THREAD)) &&
	    !address_space_count(&target->process->space))
		recorder->unclassified += record->samples;
}

static void take_sample(struct recorder *recorder, struct target *target,
			const struct record *record, const struct sections *sections)
{
	const struct source *source = recorder_source(recorder);
	struct bytes own = sections->of[SECTION_SOURCE];
	GArray *frames = unwinder_frames(recorder->unwinder);
	struct snapshot snapshot;

	record_snapshot(record, sections, &snapshot);

	struct unwound_sample unwound = {
		.moment = snapshot.moment,
		.frames = frames,
		.kernel_frames = sections->of[SECTION_KERNEL_STACK].data,
		.kernel_depth = sections->of[SECTION_KERNEL_STACK].size / sizeof(uint64_t),
		.is_kernel_stack_cut = record->flags & RECORD_KERNEL_STACK_CUT,
		.count = record->samples,
		.value = record->weight,
		.is_degraded = snapshot.is_degraded,
		.is_named_from_memory = runtime_set_reads_names(&target->runtimes),
	};

	unwound.truncation =
		unwind(recorder, target, record, &snapshot, sections->of[SECTION_CHAIN]);
	target_update_service(target, &recorder->options, record->time,
			      record_may_be_in_exec(record));
	unwound.thread = target_thread(target, recorder->symbolizer, record, &snapshot, frames,
				       source->state_of ? source->state_of(own) : NULL);
	if (source->edit_frames)
		source->edit_frames(frames);
	if (recorder->options.keeps_code && frames->len && !unwound.kernel_depth) {
		struct cursor leaf = cursor_start(target->process, &snapshot);

		keep_code_of_leaf(recorder->symbolizer, &leaf,
				  &g_array_index(frames, struct frame, 0));
	}

	struct pending_sample sample =
		pending_stacks_prepare(&target->samples, recorder->symbolizer, &unwound);

	if (sample.is_unnamed || unwound.truncation)
		capture_hurry(recorder->capture, record->time + HURRY_TIME);
	if (source->take_sample)
		source->take_sample(recorder->source, target, record, own, &sample);
	else
		pending_stacks_add(&target->samples, recorder->symbolizer, &sample);
	recorder->symbolizer->profile->quality.degraded += snapshot.is_degraded;
	recorder->sample_count += record->samples;
}

static void take_record(struct recorder *recorder, struct target *target,
			const struct record *record)
{
	struct sections sections;

	record_split(record, &sections);
	if (record->type == RECORD_SOURCE)
		recorder_source(recorder)->take_record(recorder->source, target, record,
						       sections.of[SECTION_SOURCE]);
	else if (record->type == RECORD_PROCESS_SEEN || !target)
		return;
	else if (target->is_included || recorder->options.takes_native)
		take_sample(recorder, target, record, &sections);
	else
		leave_out(recorder, target, record);
}

/* Only the long queues are cut short: a process that names nothing must not cost others names. */
static void flush_queues_from(struct recorder *recorder, size_t length)
{
	GHashTableIter iterator;
	struct target *target;

	g_hash_table_iter_init(&iterator, recorder->targets);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&target)) {
		if (target->samples.waiting->len >= length)
			pending_stacks_flush(&target->samples, recorder->symbolizer);
	}
}

void pipeline_flush(struct recorder *recorder)
{
	if (recorder_source(recorder)->flush)
		recorder_source(recorder)->flush(recorder->source);
	flush_queues_from(recorder, 0);
}

void pipeline_end_profile(struct recorder *recorder)
{
	GHashTableIter iterator;
	struct target *target;

	if (recorder_source(recorder)->end_profile)
		recorder_source(recorder)->end_profile(recorder->source);
	g_hash_table_iter_init(&iterator, recorder->targets);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&target))
		count_all(recorder, target);
}

void pipeline_forget_unwinding(struct recorder *recorder)
{
	unwinder_free(recorder->unwinder);
	recorder->unwinder = unwinder_new();
}

static void retry_failures(struct recorder *recorder, uint64_t time)
{
	GHashTableIter iterator;
	struct target *target;
	bool has_retried = false;

	g_hash_table_iter_init(&iterator, recorder->targets);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&target)) {
		if (!target->retry_at || time < target->retry_at || target->process->ended_at)
			continue;
		/* What has been learnt is better than what could be now. */
		if (process_is_on_hung_mount(target->process))
			continue;
		reset_in_source(recorder, target, false);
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
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&target)) {
		pending_stacks_settle(&target->samples, recorder->symbolizer);
		waiting += target->samples.waiting->len;
		longest = MAX(longest, target->samples.waiting->len);
	}
	if (waiting > MAX_WAITING_SAMPLES)
		flush_queues_from(recorder, longest / 2);
}

static void shrink_profile(struct recorder *recorder)
{
	g_autoptr(GPtrArray) queues = g_ptr_array_new();
	GHashTableIter iterator;
	struct target *target;

	g_hash_table_iter_init(&iterator, recorder->targets);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&target))
		g_ptr_array_add(queues, &target->samples);
	pending_stacks_shrink(queues, recorder->symbolizer);
	malloc_trim(0);
}

void pipeline_batch(struct recorder *recorder, struct capture_batch *batch)
{
	g_autofree struct target **targets = g_new0(struct target *, batch->records->len);

	for (guint i = 0; i < batch->changes->len; i++)
		apply_change(recorder, batch->changes->pdata[i]);
	if (batch->changes_were_lost)
		process_table_changes_lost(recorder->processes);
	/* Every process is opened before any is unwound, which can take longer than it lives. */
	for (guint i = 0; i < batch->records->len; i++) {
		const struct record *record = batch->records->pdata[i];
		uint64_t failures = passing_failures();

		if (!record->process.pid)
			continue;
		targets[i] = sync_target(recorder, record, batch->time);
		target_check_failures(targets[i], failures);
	}
	for (guint i = 0; i < batch->records->len; i++) {
		uint64_t failures = passing_failures();

		take_record(recorder, targets[i], batch->records->pdata[i]);
		if (targets[i])
			target_check_failures(targets[i], failures);
	}
	debug_names_collect(recorder->debug_names, recorder->symbolizer->profile);
	if (!batch->is_partial)
		recorder->taken_until = batch->time;
	if (!batch->is_partial && batch->time - recorder->swept_at >= SWEEP_INTERVAL)
		sweep(recorder, batch->time);
	capture_batch_free(batch);
	if (symbolizer_is_full(recorder->symbolizer))
		shrink_profile(recorder);
}
