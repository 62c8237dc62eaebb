#include "resolve/debug/debug_info.h"

struct debug_info {
	const struct elf_file *file;
	struct debug_search search;
	bool is_loaded;
	struct elf_file *debug_file; /* or MiniDebugInfo */
	struct elf_file *shared_file;
	struct elf_symbols *symbols;
	struct dwarf_lines *lines;
};

struct debug_info *debug_info_new(const struct elf_file *file, const struct debug_search *search)
{
	struct debug_info *info = g_new0(struct debug_info, 1);

	info->file = file;
	info->search = *search;
	return info;
}

static void unload(struct debug_info *info)
{
	g_clear_pointer(&info->lines, dwarf_lines_free);
	g_clear_pointer(&info->symbols, elf_symbols_free);
	g_clear_pointer(&info->shared_file, elf_file_free);
	g_clear_pointer(&info->debug_file, elf_file_free);
}

void debug_info_free(struct debug_info *info)
{
	if (!info)
		return;
	unload(info);
	close_fd(&info->search.root_fd);
	g_free(info);
}

static void load(struct debug_info *info)
{
	const struct elf_file *with_dwarf = info->file;
	uint64_t failures = passing_failures();

	if (info->is_loaded)
		return;
	if (!elf_has_dwarf(info->file))
		info->debug_file = find_debug_file(info->file, &info->search);
	if (info->debug_file)
		with_dwarf = info->debug_file;
	else
		info->debug_file = open_mini_debug_info(info->file);
	if (info->debug_file)
		info->symbols = elf_symbols_load(info->debug_file, SHT_SYMTAB);
	if (wants_dwarf_of(info->file, info->search.dwarf) && elf_has_dwarf(with_dwarf)) {
		info->shared_file = find_shared_debug_file(with_dwarf, &info->search);
		info->lines = dwarf_lines_open(with_dwarf, info->shared_file);
		if (!elf_file_is_unchanged(with_dwarf))
			g_clear_pointer(&info->lines, dwarf_lines_free);
	}
	info->is_loaded = passing_failures() == failures;
	if (info->is_loaded)
		close_fd(&info->search.root_fd);
	else
		unload(info);
}

bool debug_info_find_symbol(struct debug_info *info, uint64_t address, struct native_symbol *found)
{
	load(info);
	return info->symbols && elf_symbols_find(info->symbols, address, found);
}

void debug_info_find_source(struct debug_info *info, uint64_t address, GArray *frames)
{
	load(info);
	if (info->lines)
		dwarf_lines_find(info->lines, address, frames);
}
