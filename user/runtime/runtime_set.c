#include "user/runtime/runtime_set.h"

#include <fcntl.h>

#include "user/process/jit/jit_tables.h"
#include "user/process/mappings.h"
#include "user/runtime/registry.h"

static void add(struct runtime_set *set, const struct mapping *mapping)
{
	const struct file_runtime *found = file_runtime_get(mapping->file);
	const struct runtime *runtime = found->runtime;
	size_t place = set->count;

	for (size_t i = 0; i < set->count; i++) {
		if (set->instances[i].runtime == runtime)
			return;
	}
	for (; place && runtime_index(set->instances[place - 1].runtime) > runtime_index(runtime);
	     place--)
		set->instances[place] = set->instances[place - 1];
	set->instances[place] = (struct runtime_instance){
		.runtime = runtime,
		.state = runtime->attach ? runtime->attach(set->process, mapping, found->loaded)
					 : NULL,
		.file = mapped_file_ref(mapping->file),
	};
	set->count++;
}

static bool holds_runtime(struct mapped_file *file)
{
	if (!file_runtime_get(file) || file_runtime_get(file)->file_id != file->id)
		file_runtime_set(file, runtime_recognise(file));
	return file_runtime_get(file)->runtime;
}

void runtime_set_detect(struct runtime_set *set, struct process *process)
{
	if (set->checked_version == process->mappings_version)
		return;
	set->process = process;
	set->checked_version = process->mappings_version;
	FOR_EACH_MAPPING (mapping, &process->space) {
		if (set->count < MAX_RUNTIMES_IN_PROCESS && !mapping_is_anonymous(mapping) &&
		    process_check_backing(process, mapping) == BACKING_ELF &&
		    holds_runtime(mapping->file))
			add(set, mapping);
	}
}

void runtime_set_clear(struct runtime_set *set)
{
	for (size_t i = 0; i < set->count; i++) {
		if (set->instances[i].state)
			set->instances[i].runtime->detach(set->instances[i].state);
		mapped_file_unref(set->instances[i].file);
	}
	set->count = 0;
}

void runtime_set_forget(struct runtime_set *set)
{
	for (size_t i = 0; i < set->count; i++) {
		if (set->instances[i].runtime->forget)
			set->instances[i].runtime->forget(set->instances[i].state);
	}
}

const struct runtime *runtime_set_main(const struct runtime_set *set)
{
	return set->count ? set->instances[0].runtime : NULL;
}

static bool offer_frame(void *context, struct unwinder *unwinder, struct cursor *cursor,
			struct frame *frame, enum step *step)
{
	const struct runtime_set *set = context;

	for (size_t i = 0; i < set->count; i++) {
		const struct runtime_instance *instance = &set->instances[i];

		if (instance->runtime->step &&
		    instance->runtime->step(instance->state, unwinder, cursor, frame, step))
			return true;
	}
	return false;
}

enum cause runtime_set_unwind(struct runtime_set *set, struct unwinder *unwinder,
			      struct process *process, const struct snapshot *snapshot)
{
	for (size_t i = 0; i < set->count; i++) {
		if (set->instances[i].runtime->begin_sample)
			set->instances[i].runtime->begin_sample(set->instances[i].state, snapshot);
	}
	process_limit_reads(process);

	enum cause cause = unwinder_run(unwinder, process, snapshot,
					(struct stepper){ .step = offer_frame, .context = set });

	for (size_t i = 0; i < set->count; i++) {
		const struct runtime_instance *instance = &set->instances[i];

		if (instance->runtime->end_sample && !snapshot->is_32_bit)
			cause = instance->runtime->end_sample(instance->state, snapshot,
							      unwinder_frames(unwinder), cause);
	}
	process_unlimit_reads(process);
	return cause;
}

const char *runtime_set_name_thread(const struct runtime_set *set, const struct snapshot *snapshot,
				    const char *kernel_name)
{
	for (size_t i = 0; i < set->count; i++) {
		const struct runtime_instance *instance = &set->instances[i];

		if (!instance->runtime->name_thread)
			continue;
		process_limit_reads(set->process);

		const char *name =
			instance->runtime->name_thread(instance->state, snapshot, kernel_name);

		process_unlimit_reads(set->process);
		if (name)
			return name;
	}
	return kernel_name;
}

static void add_to_plan(const struct runtime_instance *instance, struct read_plan *plan)
{
	if (!instance->runtime->plan_reads)
		return;

	struct plan_builder builder = plan_begin(plan, instance->runtime->name);

	instance->runtime->plan_reads(instance->state, &builder);
	plan_end(&builder);
}

void runtime_set_configure_probes(struct runtime_set *set, struct process *process,
				  struct probe_configs *probes)
{
	*probes = (struct probe_configs){ 0 };
	for (size_t i = 0; i < set->count; i++) {
		const struct runtime *runtime = set->instances[i].runtime;

		if (runtime->configure_probe &&
		    runtime->configure_probe(set->instances[i].state, process,
					     &probes->of[runtime->probe]))
			probes->active |= UINT64_C(1) << runtime->probe;
		if (!runtime->configure_probe)
			add_to_plan(&set->instances[i], &probes->plan);
	}
	/* If the plan is full, an interpreter would lose all of its frames, and these only some. */
	for (size_t i = 0; i < set->count; i++) {
		if (set->instances[i].runtime->configure_probe)
			add_to_plan(&set->instances[i], &probes->plan);
	}
	if (probes->plan.length)
		probes->active |= UINT64_C(1) << PROBE_PLAN;
}

bool runtime_set_reads_names(const struct runtime_set *set)
{
	const struct runtime *runtime = runtime_set_main(set);

	return runtime && runtime->why_unreadable &&
	       !runtime->why_unreadable(set->instances[0].state);
}

void runtime_set_ask_for_precision(struct runtime_set *set, bool is_forced)
{
	for (size_t i = 0; i < set->count; i++) {
		const struct runtime_instance *instance = &set->instances[i];

		if (instance->runtime->ask_for_precision)
			instance->runtime->ask_for_precision(instance->state, is_forced);
	}
}

bool has_listed_code(const struct process *process)
{
	for (size_t i = 0; i < jit_tables_count(process); i++) {
		if (code_table_status(jit_tables_at(process, i)->table)->entries)
			return true;
	}
	return false;
}

char *runtime_set_advise(const struct runtime_set *set, const struct process *process)
{
	const struct runtime *runtime = runtime_set_main(set);

	if (!runtime)
		return NULL;
	if (!runtime->why_unreadable)
		return has_listed_code(process) ? NULL : g_strdup(runtime->naming_switch);

	const char *reason = runtime->why_unreadable(set->instances[0].state);

	/* A table alone leaves out what such a runtime interprets. */
	return reason ? g_strdup_printf("%s; %s", reason, runtime->naming_switch) : NULL;
}

bool is_jit_process(const struct runtime_set *set, struct process *process)
{
	if (set->count && !runtime_set_main(set)->may_not_generate_code)
		return true;
	FOR_EACH_MAPPING (mapping, &process->space) {
		/* An executable stack is an old linker's default, and no sign of a JIT. */
		if (process_check_backing(process, mapping) == BACKING_JIT &&
		    !g_str_has_prefix(mapping->path, "[stack"))
			return true;
	}
	if (!jit_tables_count(process) || process->was_replaced)
		return false;

	/* A shell's child may have become a JIT since its sample, and the map be that one's. */
	autoclose int same_image = process_open_proc(process, "stat", O_PATH);

	return same_image >= 0 || process->ended_at;
}
