/* What a debugger would know of an address beyond a file's own symbols. Loading it can be slow. */
#pragma once

#include "resolve/debug/debug_files.h"
#include "resolve/debug/dwarf_lines.h"
#include "resolve/elf/symbols_by_address.h"

struct debug_info;

/* Takes over search->root_fd, and reads nothing yet. The file must outlive the result. */
struct debug_info *debug_info_new(const struct elf_file *file, const struct debug_search *search);
void debug_info_free(struct debug_info *info);

/* Looks in the debug file, or in MiniDebugInfo. */
bool debug_info_find_symbol(struct debug_info *info, uint64_t address, struct native_symbol *found);

/* See dwarf_lines_find. */
void debug_info_find_source(struct debug_info *info, uint64_t address, GArray *frames);
