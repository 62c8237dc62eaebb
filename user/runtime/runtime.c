#include "user/runtime/runtime.h"

#include "user/process/mappings.h"
#include "user/runtime/v8/v8.h"

static const struct runtime *const runtimes[] = {
	&v8_runtime,
};

static void note_marker(const char *name, const GElf_Sym *symbol G_GNUC_UNUSED, void *context)
{
	struct mapped_file *file = context;

	for (size_t i = 0; !file->runtime && i < G_N_ELEMENTS(runtimes); i++) {
		if (g_str_has_prefix(name, runtimes[i]->marker))
			file->runtime = runtimes[i];
	}
}

static const struct runtime *runtime_in(struct mapped_file *file)
{
	const char *markers[G_N_ELEMENTS(runtimes) + 1] = { NULL };

	if (file->runtime_is_known)
		return file->runtime;
	for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++)
		markers[i] = runtimes[i]->marker;
	elf_symbols_visit(file->elf, SHT_DYNSYM, markers, note_marker, file);
	file->runtime_is_known = true;
	return file->runtime;
}

void runtime_detect(struct runtime_instance *instance, struct process *process)
{
	if (instance->runtime || instance->checked_version == process->mappings_version)
		return;
	instance->checked_version = process->mappings_version;
	for (size_t i = 0; !instance->runtime && i < address_space_count(&process->space); i++) {
		struct mapping *mapping = address_space_at(&process->space, i);

		if (process_check_backing(process, mapping) != BACKING_ELF)
			continue;
		instance->runtime = runtime_in(mapping->file);
		if (instance->runtime && instance->runtime->attach)
			instance->state = instance->runtime->attach(process, mapping);
	}
}

void runtime_detach(struct runtime_instance *instance)
{
	if (instance->state)
		instance->runtime->detach(instance->state);
	*instance = (struct runtime_instance){ 0 };
}

struct stepper runtime_stepper(const struct runtime_instance *instance)
{
	return (struct stepper){ instance->runtime ? instance->runtime->step : NULL,
				 instance->state };
}

char *runtime_advise(const struct runtime_instance *instance, struct process *process)
{
	if (!instance->runtime || !instance->runtime->advise)
		return NULL;
	return instance->runtime->advise(instance->state, process);
}

bool is_jit_process(const struct runtime_instance *instance, struct process *process)
{
	if (instance->runtime || jit_tables_count(process))
		return true;
	for (size_t i = 0; i < address_space_count(&process->space); i++) {
		struct mapping *mapping = address_space_at(&process->space, i);

		/* An executable stack is an old linker's default, and no sign of a JIT. */
		if (process_check_backing(process, mapping) == BACKING_JIT &&
		    !g_str_has_prefix(mapping->path, "[stack"))
			return true;
	}
	return false;
}
