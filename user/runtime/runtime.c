#include <fcntl.h>

#include "resolve/elf/symbols_by_name.h"
#include "user/process/mappings.h"
#include "user/runtime/runtimes.h"

/* Of several in one process, the earlier one is the main one. */
static const struct runtime *const runtimes[] = {
	&hotspot_runtime, &v8_runtime,	   &dotnet_runtime,	&mono_runtime,	  &bun_runtime,
	&deno_runtime,	  &erlang_runtime, &julia_runtime,	&pypy_runtime,	  &luajit_runtime,
	&ruby_runtime,	  &php_runtime,	   &postgresql_runtime, &cpython_runtime, &go_runtime,
};

const struct runtime *runtime_at(size_t index)
{
	return index < G_N_ELEMENTS(runtimes) ? runtimes[index] : NULL;
}

static size_t rank_of(const struct runtime *runtime)
{
	size_t rank = 0;

	while (rank < G_N_ELEMENTS(runtimes) && runtimes[rank] != runtime)
		rank++;
	return rank;
}

static const struct runtime *runtime_in(struct mapped_file *file)
{
	const char *markers[G_N_ELEMENTS(runtimes) + 1] = { NULL };
	const struct runtime *marked[G_N_ELEMENTS(markers)] = { NULL };
	size_t count = 0;

	if (file->runtime_is_known)
		return file->runtime;
	file->runtime_is_known = true;
	for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++) {
		if (!runtimes[i]->marker)
			continue;
		marked[count] = runtimes[i];
		markers[count++] = runtimes[i]->marker;
	}
	file->runtime = marked[elf_first_export(file->elf, markers)];
	for (size_t i = 0; !file->runtime && i < G_N_ELEMENTS(runtimes); i++) {
		if (runtimes[i]->recognises && runtimes[i]->recognises(file))
			file->runtime = runtimes[i];
	}
	return file->runtime;
}

static void add(struct runtime_set *set, const struct runtime *runtime, struct process *process,
		const struct mapping *mapping)
{
	size_t place = set->count;

	for (size_t i = 0; i < set->count; i++) {
		if (set->instances[i].runtime == runtime)
			return;
	}
	for (; place && rank_of(set->instances[place - 1].runtime) > rank_of(runtime); place--)
		set->instances[place] = set->instances[place - 1];
	set->instances[place] = (struct runtime_instance){
		runtime, runtime->attach ? runtime->attach(process, mapping) : NULL,
		mapped_file_ref(mapping->file)
	};
	set->count++;
}

void runtime_set_detect(struct runtime_set *set, struct process *process)
{
	if (set->checked_version == process->mappings_version)
		return;
	set->checked_version = process->mappings_version;
	for (size_t i = 0; i < address_space_count(&process->space); i++) {
		struct mapping *mapping = address_space_at(&process->space, i);

		if (set->count < MAX_RUNTIMES_IN_PROCESS && !mapping_is_anonymous(mapping) &&
		    process_check_backing(process, mapping) == BACKING_ELF &&
		    runtime_in(mapping->file))
			add(set, mapping->file->runtime, process, mapping);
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

struct stepper runtime_set_stepper(struct runtime_set *set)
{
	return (struct stepper){ offer_frame, set };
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
	}
}

char *runtime_set_name_class(const struct runtime_set *set, struct bytes class)
{
	const struct runtime *runtime = runtime_set_main(set);

	return runtime && runtime->name_class ? runtime->name_class(set->instances[0].state, class)
					      : NULL;
}

bool runtime_set_reads_names(const struct runtime_set *set)
{
	const struct runtime *runtime = runtime_set_main(set);

	return runtime && runtime->obstacle && !runtime->obstacle(set->instances[0].state);
}

void runtime_set_ask_for_precision(struct runtime_set *set, bool is_forced)
{
	for (size_t i = 0; i < set->count; i++) {
		const struct runtime_instance *instance = &set->instances[i];

		if (instance->runtime->ask_for_precision)
			instance->runtime->ask_for_precision(instance->state, is_forced);
	}
}

const char *runtime_naming_switch(const struct runtime_instance *instance)
{
	const struct runtime *runtime = instance->runtime;

	return runtime->naming_switch_of ? runtime->naming_switch_of(instance->file)
					 : runtime->naming_switch;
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
	if (!runtime->obstacle)
		return has_listed_code(process)
			       ? NULL
			       : g_strdup(runtime_naming_switch(&set->instances[0]));

	const char *obstacle = runtime->obstacle(set->instances[0].state);

	/* A table alone leaves out what such a runtime interprets. */
	return obstacle ? g_strdup_printf("%s; %s", obstacle, runtime->naming_switch) : NULL;
}

bool is_jit_process(const struct runtime_set *set, struct process *process)
{
	if (set->count && !runtime_set_main(set)->may_not_generate_code)
		return true;
	for (size_t i = 0; i < address_space_count(&process->space); i++) {
		struct mapping *mapping = address_space_at(&process->space, i);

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
