#include "user/runtime/hotspot/redefinitions.h"

#include "resolve/symbol_search.h"

static void note_counter(const char *name G_GNUC_UNUSED, const GElf_Sym *symbol, void *context)
{
	*(uint64_t *)context = symbol->st_value;
}

uint64_t redefinitions_find_counter(const struct mapping *libjvm)
{
	static const char *const names[] = { "_ZN11JvmtiExport19_redefinition_countE", NULL };
	uint64_t address = 0;

	elf_symbols_visit(libjvm->file->elf, SHT_SYMTAB, DATA_SYMBOLS, names, note_counter,
			  &address);
	return address ? address + mapping_load_bias(libjvm) : 0;
}

static bool read_count(const struct redefinitions *redefinitions, struct process *process,
		       const struct hotspot_layout *layout, uint64_t *count)
{
	uint8_t is_able = 0;

	if (redefinitions->counter)
		return process_read(process, redefinitions->counter, count, sizeof(*count));
	if (layout->can_redefine.exists &&
	    !process_read(process, layout->can_redefine.offset, &is_able, sizeof(is_able)))
		return false;
	*count = redefinitions->count + !!is_able;
	return true;
}

void redefinitions_check(struct redefinitions *redefinitions, struct process *process,
			 const struct hotspot_layout *layout)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC);
	uint64_t count;

	if (!read_count(redefinitions, process, layout, &count))
		return;
	if (count != redefinitions->count)
		redefinitions->unchanged_since = clock_now(CLOCK_MONOTONIC);
	redefinitions->count = count;
	redefinitions->checked_at = now;
}

bool redefinitions_spare(const struct redefinitions *redefinitions, uint64_t from, uint64_t until)
{
	/* A JVM that has exited cannot be checked, and is trusted if it never had one. */
	return !redefinitions->count ||
	       (redefinitions->unchanged_since <= from && until <= redefinitions->checked_at);
}
