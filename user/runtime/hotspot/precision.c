#include "user/runtime/hotspot/precision.h"

#include <fcntl.h>
#include <unistd.h>

#include "user/runtime/hotspot/flags.h"

#define FLAG_NAME "DebugNonSafepoints"
#define ORIGIN_BITS 0xf /* 0 if no option has set the flag */

void precision_find_bounds(struct jvm *jvm, const struct mapping *libjvm)
{
	const GArray *sections = libjvm->file->elf->sections;

	for (guint i = 0; i < sections->len; i++) {
		const struct elf_section *section = &g_array_index(sections, struct elf_section, i);

		if (!strcmp(section->name, ".bss")) {
			jvm->variables = section->header.sh_addr + mapping_load_bias(libjvm);
			jvm->variables_size = section->header.sh_size;
		}
	}
}

/* The address comes from the target, so it must hold a boolean among libjvm's own variables. */
static bool read_flag(const struct jvm *jvm, uint64_t row, uint64_t *address, uint8_t *value)
{
	*address = (uint64_t)vm_read(jvm->process, row, jvm->layout.flag_address);
	return row && *address - jvm->variables < jvm->variables_size &&
	       process_read(jvm->process, *address, value, sizeof(*value)) && *value <= 1;
}

bool precision_is_on(void *state)
{
	struct jvm *jvm = state;
	uint64_t address;
	uint8_t value;

	return jvm_prepare(jvm) && read_flag(jvm, flag_find(jvm, FLAG_NAME), &address, &value) &&
	       value;
}

/* Returns why the flag could not be set, or NULL. */
static const char *set_flag(const struct jvm *jvm, bool is_forced)
{
	uint64_t row = flag_find(jvm, FLAG_NAME);
	uint64_t address;
	uint8_t value;

	if (!read_flag(jvm, row, &address, &value))
		return "this JVM has no such flag";
	if (value ||
	    (!is_forced && vm_read(jvm->process, row, jvm->layout.flag_origin) & ORIGIN_BITS))
		return NULL;

	autoclose int memory = process_open_proc(jvm->process, "mem", O_WRONLY);

	value = 1;
	if (memory < 0 || pwrite(memory, &value, sizeof(value), (off_t)address) != sizeof(value))
		return "its memory cannot be written to";
	return NULL;
}

void precision_turn_on(void *state, bool is_forced)
{
	struct jvm *jvm = state;

	/* Once it has a code cache, it has read its options. */
	if (jvm->was_asked_for_precision || !jvm_prepare(jvm))
		return;
	jvm->was_asked_for_precision = true;

	const char *failure = set_flag(jvm, is_forced);

	if (failure && is_forced)
		process_warn(jvm->process, "--precise cannot set " FLAG_NAME ": %s", failure);
}
