#include "user/record/target.h"

#include <errno.h>

#include "resolve/names/jit_names.h"
#include "user/process/attach.h"
#include "user/process/mappings.h"
#include "user/process/program_name.h"

#define FIRST_RETRY_DELAY (250 * MILLISECOND)
#define MAX_RETRY_DELAY (30 * SECOND)

struct target *target_new(struct process *process)
{
	struct target *target = g_new0(struct target, 1);

	target->id = unique_id();
	target->process = process;
	pending_stacks_init(&target->samples, process);
	return target;
}

void target_free(struct target *target, struct capture *capture)
{
	/* Before the process goes, and its perf map's inode with it. */
	if (target->key.pid)
		capture_forget(capture, &target->key);
	runtime_set_clear(&target->runtimes);
	pending_stacks_clear(&target->samples);
	service_clear(&target->service);
	g_free(target);
}

static void configure(struct target *target, struct capture *capture, bool is_ignored)
{
	const struct live_table *map = jit_tables_watched(target->process);
	struct process_settings settings = target->settings;

	settings.ignored = is_ignored;
	runtime_set_configure_probes(&target->runtimes, target->process, &settings.probes);
	settings.can_wait = runtime_set_reads_names(&target->runtimes)
				    ? runtime_set_main(&target->runtimes)->probe_tells_of_new_code
				    : map != NULL;
	if (map && map->id != settings.table_id) {
		settings.table_id = map->id;
		settings.table_inode = capture_find_inode(capture, code_table_fd(map->table));
	}
	if (target->is_configured && !memcmp(&settings, &target->settings, sizeof(settings)))
		return;
	settings.announced_at = clock_now(CLOCK_MONOTONIC);
	target->settings = settings;
	/* The map may be full, so the next batch tries again. */
	target->is_configured = capture_configure(capture, &target->key, &settings);
}

static void ask_for_table(struct target *target)
{
	const struct runtime *runtime = runtime_set_main(&target->runtimes);
	g_autoptr(GError) error = NULL;

	if (!runtime || !runtime->ask_for_table || target->has_asked_for_table ||
	    jit_tables_count(target->process))
		return;
	target->has_asked_for_table =
		runtime->ask_for_table(target->runtimes.instances[0].state, &error);
	/* A runtime that is only just starting is not listening yet. */
	if (error && process_age(target->process) > SECOND) {
		target->has_asked_for_table = true;
		process_warn(target->process, "%s", error->message);
	}
}

void target_detect(struct target *target, struct capture *capture)
{
	uint64_t failures = passing_failures();

	process_attach(target->process);
	runtime_set_detect(&target->runtimes, target->process);
	runtime_set_configure_probes(&target->runtimes, target->process, &target->settings.probes);
	/* The rest of the key is known only from a record. */
	target->key = (struct process_key){ .pid = target->process->pid };
	capture_configure(capture, &target->key, &target->settings);
	target_check_failures(target, failures);
}

void target_sync(struct target *target, struct capture *capture, const struct record *record,
		 const struct record_options *options)
{
	bool takes_native = options->takes_native;
	struct process *process = target->process;
	struct process_key earlier = target->key;

	target->key = record->process;
	if (record->flags & RECORD_KERNEL_THREAD) {
		target->is_included = takes_native;
		configure(target, capture, !takes_native);
		return;
	}
	if (record->fork_stamp.table_id)
		jit_tables_set_fork_stamp(process, record->fork_stamp.table_id,
					  record->fork_stamp.size);
	process_attach(process);
	jit_tables_search(process, REFRESH_ROUTINE);
	/* A forked child must not lose the probes that it has borrowed. Its files are known. */
	if (process->parent)
		runtime_set_detect(&target->runtimes, process);
	/* At once, and before anything slow: until then the samples have no stamp. */
	configure(target, capture, target->settings.ignored);
	if (earlier.pid && !earlier.start_time)
		capture_forget(capture, &earlier);
	runtime_set_detect(&target->runtimes, process);
	if (options->asks_for_precision || options->awaits_exec)
		runtime_set_ask_for_precision(&target->runtimes, options->asks_for_precision);
	if (options->asks_for_tables)
		ask_for_table(target);
	if (!target->is_included)
		target->is_included = takes_native || is_jit_process(&target->runtimes, process);
	configure(target, capture, !target->is_included);
	jit_tables_refresh(process, REFRESH_ROUTINE);
}

void target_check_failures(struct target *target, uint64_t failures_before)
{
	if (passing_failures() == failures_before || target->retry_at)
		return;

	uint64_t now = clock_now(CLOCK_MONOTONIC);

	if (now - target->failed_at > 2 * MAX_RETRY_DELAY || !target->failed_at)
		target->failing_since = now;
	target->failed_at = now;
	target->retry_at =
		now + CLAMP((now - target->failing_since) / 4, FIRST_RETRY_DELAY, MAX_RETRY_DELAY);
}

void target_retry(struct target *target, struct capture *capture)
{
	target->retry_at = 0;
	runtime_set_clear(&target->runtimes);
	process_recheck_mappings(target->process);
	target_unignore(target, capture);
}

void target_unignore(struct target *target, struct capture *capture)
{
	if (target->settings.ignored)
		configure(target, capture, false);
}

static const char *runtime_name(struct target *target, const GArray *frames)
{
	if (target->runtimes.count)
		return runtime_set_main(&target->runtimes)->name;
	for (guint i = 0; i < frames->len; i++) {
		const struct frame *frame = &g_array_index(frames, struct frame, i);

		if (frame->code && jit_name_tier(frame->code) != tier_unknown())
			target->table_runtime = jit_name_tier(frame->code)->runtime;
		else if (!target->table_runtime && frame->mapping &&
			 frame->mapping->backing == BACKING_JIT)
			target->table_runtime = tier_unknown()->runtime;
	}
	return target->table_runtime;
}

void target_update_service(struct target *target, const struct record_options *options,
			   uint64_t time, bool is_in_exec)
{
	service_update(&target->service, target->process, options->default_service, time,
		       is_in_exec);
}

uint32_t target_add_thread(const struct target *target, struct symbolizer *symbolizer,
			   struct thread thread)
{
	const struct service *service = &target->service;

	thread.process = target->name;
	thread.container = service->container;
	thread.cgroup = target->process->cgroup;
	thread.service = thread.service ?: service->name ?: target->name;
	thread.labels = service->labels;
	return symbolizer_thread(symbolizer, hash_pair(target->id, service->version), &thread);
}

uint32_t target_thread(struct target *target, struct symbolizer *symbolizer,
		       const struct record *record, const struct snapshot *snapshot,
		       const GArray *frames, const char *state)
{
	struct thread thread = {
		.pid = record->process.pid,
		.tid = record->tid,
		.name = runtime_set_name_thread(&target->runtimes, snapshot, record->thread_name),
		.state = state,
		.service = record->flags & RECORD_KERNEL_THREAD ? "kernel" : NULL,
		.runtime = runtime_name(target, frames),
	};

	program_name_update(target->process, record->process_name, target->name);

	uint32_t number = target_add_thread(target, symbolizer, thread);

	/* Inside exec, the process may still have the name of the program before. */
	if (record_may_be_in_exec(record) && !target->is_configured)
		*target->name = '\0';
	return number;
}

static void warn_of_changed_files(struct process *process)
{
	FOR_EACH_MAPPING (mapping, &process->space) {
		const struct mapped_file *file = mapping->file;
		uint64_t failures = passing_failures();

		if (!file || elf_file_is_unchanged(file->elf))
			continue;
		if (passing_failures() != failures)
			process_warn(process, "cannot read %s: %s", file->path,
				     open_failure_text(ETIMEDOUT));
		else
			process_warn(
				process,
				"%s was written to during the recording, so frames in it may lack names or callers; record again",
				file->path);
	}
}

void target_report(struct target *target, struct diagnostics *notes, struct hints *hints)
{
	struct process *process = target->process;

	if (!target->samples.counted.tally.samples)
		return;
	jit_tables_warn(process);
	warn_of_changed_files(process);
	for (guint i = 0; i < process->warnings->len; i++)
		diagnostics_add(notes, "warning", target->name, process->pid,
				process->warnings->pdata[i], process->warnings->pdata[i]);
	hints_add(hints, &(struct hint_subject){ .name = target->name,
						 .process = process,
						 .runtimes = &target->runtimes,
						 .counts = &target->samples.counted });
}
