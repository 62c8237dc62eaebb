#include "user/source/alloc/uprobe_places.h"

#include "resolve/elf/symbols_by_name.h"

struct search {
	const struct elf_file *file;
	GHashTable *offsets; /* by name */
};

const char *allocation_obstacle(const struct runtime_set *set)
{
	const struct runtime *runtime = runtime_set_main(set);

	if (!runtime || !runtime->allocations)
		return "it runs neither HotSpot nor Node";
	return runtime->why_unreadable(set->instances[0].state);
}

static void note_function(const char *name, const GElf_Sym *symbol, void *context)
{
	const struct search *search = context;
	uint64_t offset = elf_file_rest_of_segment(search->file, symbol->st_value).sh_offset;
	const struct elf_segment *segment = elf_file_segment_at_offset(search->file, offset);

	if (GELF_ST_TYPE(symbol->st_info) == STT_FUNC && segment && segment->executable)
		g_hash_table_insert(search->offsets, g_strdup(name), GSIZE_TO_POINTER(offset));
}

static size_t place_row(const struct uprobe_symbol *row, const struct search *search,
			struct uprobe_place *places)
{
	size_t count = 0;

	for (; count < MAX_UPROBES && row[count].name; count++) {
		places[count].fd = search->file->fd;
		places[count].kind = row[count].kind;
		places[count].offset =
			GPOINTER_TO_SIZE(g_hash_table_lookup(search->offsets, row[count].name));
		if (!places[count].offset)
			return 0;
	}
	return count;
}

size_t uprobe_places_find(const struct runtime_set *set, struct uprobe_place places[MAX_UPROBES],
			  GError **error)
{
	const struct runtime_instance *main = &set->instances[0];
	const struct uprobe_symbol(*rows)[MAX_UPROBES] = main->runtime->allocations->uprobes;
	const struct elf_file *file = main->file->elf;
	g_autoptr(GHashTable) offsets =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct search search = { .file = file, .offsets = offsets };
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	bool is_stripped = !elf_file_section_of_type(file, SHT_SYMTAB);
	size_t count = 0;

	for (size_t row = 0; rows[row]->name; row++) {
		for (size_t i = 0; i < MAX_UPROBES && rows[row][i].name; i++)
			g_ptr_array_add(names, (char *)rows[row][i].name);
	}
	g_ptr_array_add(names, NULL);
	elf_symbols_visit(file, is_stripped ? SHT_DYNSYM : SHT_SYMTAB, CODE_SYMBOLS,
			  (const char *const *)names->pdata, note_function, &search);
	for (size_t row = 0; !count && rows[row]->name; row++)
		count = place_row(rows[row], &search, places);
	if (!count)
		fail(error,
		     is_stripped
			     ? "%s is stripped of the symbols to probe; use a build that keeps them"
			     : "%s lacks the functions to probe; use JDK 8 to 27, or Node 18 to 26",
		     mapped_file_short_name(main->file));
	return count;
}
