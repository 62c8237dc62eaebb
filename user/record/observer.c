#include "user/record/observer.h"

#include <errno.h>

#include "resolve/jit_names.h"
#include "user/process/cgroup.h"
#include "user/process/mappings.h"
#include "user/process/program_name.h"

#define FIRST_RETRY_DELAY (250 * MILLISECOND)
#define MAX_RETRY_DELAY (30 * SECOND)

struct observer *observer_new(struct process *process)
{
	struct observer *observer = g_new0(struct observer, 1);

	observer->id = unique_id();
	observer->process = process;
	sample_queue_init(&observer->samples, process);
	return observer;
}

void observer_unhook(struct observer *observer, struct capture *capture)
{
	for (size_t i = 0; i < MAX_HOOKS && observer->hooks[i]; i++)
		capture_unhook(capture, g_steal_pointer(&observer->hooks[i]));
}

void observer_free(struct observer *observer, struct capture *capture)
{
	observer_unhook(observer, capture);
	/* Before the process goes, and its perf map's inode with it. */
	if (observer->key.pid)
		capture_forget(capture, &observer->key);
	runtime_set_clear(&observer->runtimes);
	sample_queue_clear(&observer->samples);
	g_free(observer->container);
	g_free(observer);
}

static void configure(struct observer *observer, struct capture *capture, bool is_ignored)
{
	const struct live_table *map = jit_tables_watched(observer->process);
	struct process_settings settings = observer->settings;

	settings.ignored = is_ignored;
	settings.probe = runtime_set_probe(&observer->runtimes, observer->process);
	settings.can_wait = runtime_set_reads_names(&observer->runtimes)
				    ? settings.probe.kind == PROBE_V8_FRAMES
				    : map != NULL;
	if (map && map->id != settings.table_id) {
		settings.table_id = map->id;
		settings.table_inode = capture_find_inode(capture, code_table_fd(map->table));
	}
	if (observer->is_configured && !memcmp(&settings, &observer->settings, sizeof(settings)))
		return;
	settings.reminded_at = clock_now(CLOCK_MONOTONIC);
	observer->settings = settings;
	/* The map may be full, so the next batch tries again. */
	observer->is_configured = capture_configure(capture, &observer->key, &settings);
}

static void ask_for_table(struct observer *observer)
{
	const struct runtime *runtime = runtime_set_main(&observer->runtimes);
	g_autoptr(GError) error = NULL;

	if (!runtime || !runtime->ask_for_table || observer->has_asked_for_table ||
	    jit_tables_count(observer->process))
		return;
	observer->has_asked_for_table = runtime->ask_for_table(observer->process, &error);
	/* A runtime that is only just starting is not listening yet. */
	if (error && process_age(observer->process) > SECOND) {
		observer->has_asked_for_table = true;
		process_warn(observer->process, "%s", error->message);
	}
}

void observer_anticipate(struct observer *observer)
{
	uint64_t failures = passing_failures();

	process_attach(observer->process);
	runtime_set_detect(&observer->runtimes, observer->process);
	runtime_set_probe(&observer->runtimes, observer->process);
	observer_check_failures(observer, failures);
}

void observer_prepare(struct observer *observer, struct capture *capture,
		      const struct sample_event *event, const struct record_options *options)
{
	bool takes_native = options->takes_native;
	struct process *process = observer->process;

	observer->key = event->process;
	if (event->flags & SAMPLE_KERNEL_THREAD) {
		observer->is_included = takes_native;
		configure(observer, capture, !takes_native);
		return;
	}
	if (event->fork_stamp.table_id)
		jit_tables_set_fork_stamp(process, event->fork_stamp.table_id,
					  event->fork_stamp.size);
	process_attach(process);
	jit_tables_search(process, REFRESH_ROUTINE);
	/* At once, and before anything slow: until then the samples have no stamp. */
	configure(observer, capture, observer->settings.ignored);
	runtime_set_detect(&observer->runtimes, process);
	if (options->asks_for_precision || options->awaits_exec)
		runtime_set_ask_for_precision(&observer->runtimes, options->asks_for_precision);
	if (options->asks_for_tables)
		ask_for_table(observer);
	if (!observer->is_included)
		observer->is_included =
			takes_native || is_jit_process(&observer->runtimes, process);
	configure(observer, capture, !observer->is_included);
	jit_tables_refresh(process, REFRESH_ROUTINE);
}

void observer_check_failures(struct observer *observer, uint64_t failures_before)
{
	if (passing_failures() == failures_before || observer->retry_at)
		return;

	uint64_t now = clock_now(CLOCK_MONOTONIC);

	if (now - observer->failed_at > 2 * MAX_RETRY_DELAY || !observer->failed_at)
		observer->failing_since = now;
	observer->failed_at = now;
	observer->retry_at = now + CLAMP((now - observer->failing_since) / 4, FIRST_RETRY_DELAY,
					 MAX_RETRY_DELAY);
}

void observer_retry(struct observer *observer, struct capture *capture)
{
	observer->retry_at = 0;
	observer->has_tried_hooks = observer->hooks[0];
	runtime_set_clear(&observer->runtimes);
	process_recheck_mappings(observer->process);
	observer_reconsider(observer, capture);
}

void observer_reconsider(struct observer *observer, struct capture *capture)
{
	if (observer->settings.ignored)
		configure(observer, capture, false);
}

static const char *runtime_name(struct observer *observer, const struct unwinder *unwinder)
{
	const GArray *frames = unwinder->frames;

	if (observer->runtimes.count)
		return runtime_set_main(&observer->runtimes)->name;
	/* The outermost frame decides, and may be among the shared ones. */
	if (unwinder->shared_frames && observer->table_runtime &&
	    observer->table_runtime != tier_unknown()->runtime)
		return observer->table_runtime;
	for (guint i = 0; i < frames->len; i++) {
		const struct frame *frame = &g_array_index(frames, struct frame, i);

		if (frame->code && jit_name_tier(frame->code) != tier_unknown())
			observer->table_runtime = jit_name_tier(frame->code)->runtime;
		else if (!observer->table_runtime && frame->mapping &&
			 frame->mapping->backing == BACKING_JIT)
			observer->table_runtime = tier_unknown()->runtime;
	}
	return observer->table_runtime;
}

uint32_t observer_thread(struct observer *observer, struct builder *builder,
			 const struct sample_event *event, const struct unwinder *unwinder,
			 const char *state)
{
	const char *cgroup = observer->process->cgroup;
	struct thread thread = {
		.pid = event->process.pid,
		.tid = event->tid,
		.name = event->thread_name,
		.process = observer->name,
		.cgroup = cgroup,
		.state = state,
		.runtime = runtime_name(observer, unwinder),
	};

	if (cgroup && !observer->container) {
		char *container = container_id_in(cgroup);

		observer->container = container ? container : g_strdup("");
	}
	thread.container = observer->container;
	program_name_update(observer->process, event->process_name, observer->name);
	return builder_thread(builder, observer->id, &thread);
}

static void warn_of_changed_files(struct process *process)
{
	for (size_t i = 0; i < address_space_count(&process->space); i++) {
		const struct mapped_file *file = address_space_at(&process->space, i)->file;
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

void observer_report(struct observer *observer, struct notes *notes, struct hints *hints)
{
	struct process *process = observer->process;

	if (!observer->samples.counted.tally.samples)
		return;
	jit_tables_warn(process);
	warn_of_changed_files(process);
	for (guint i = 0; i < process->warnings->len; i++)
		notes_add(notes, "warning", observer->name, process->pid,
			  process->warnings->pdata[i], process->warnings->pdata[i]);
	hints_add(hints, &(struct hint_subject){ .name = observer->name,
						 .process = process,
						 .runtimes = &observer->runtimes,
						 .counts = &observer->samples.counted });
}
