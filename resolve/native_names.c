#include "resolve/native_names.h"

#include "resolve/frame_table.h"

enum source {
	OWN_SYMTAB,
	OWN_DYNSYM,
	SOURCE_COUNT,
};

struct native_names {
	const struct elf_file *file;
	struct elf_symbols *tables[SOURCE_COUNT];
	bool loaded[SOURCE_COUNT];
};

struct native_names *native_names_new(const struct elf_file *file)
{
	struct native_names *names = g_new0(struct native_names, 1);

	names->file = file;
	return names;
}

void native_names_free(struct native_names *names)
{
	if (!names)
		return;
	for (enum source source = 0; source < SOURCE_COUNT; source++)
		elf_symbols_free(names->tables[source]);
	g_free(names);
}

static bool find_in_tables(struct native_names *names, uint64_t address,
			   struct native_symbol *found)
{
	for (enum source source = 0; source < SOURCE_COUNT; source++) {
		if (!names->loaded[source])
			names->tables[source] = elf_symbols_load(
				names->file, source == OWN_SYMTAB ? SHT_SYMTAB : SHT_DYNSYM);
		names->loaded[source] = true;
		if (names->tables[source] &&
		    elf_symbols_find(names->tables[source], address, found))
			return true;
	}
	return false;
}

void native_names_find(struct native_names *names, uint64_t address, struct native_symbol *found)
{
	if (find_in_tables(names, address, found))
		return;

	/* Assembly may leave a symbol's size out, but its unwind information has it. */
	uint64_t start = frame_table_function_start(names->file, address);

	if (start && find_in_tables(names, start, found)) {
		if (found->start == start && !found->size)
			return;
		g_free(found->name);
	}
	*found = (struct native_symbol){ .start = start };
}
