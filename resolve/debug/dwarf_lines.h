/* Source lines and inlined callers from DWARF. */
#pragma once

#include "resolve/elf/elf_file.h"

#define DWARF_MAX_SIZE (2 * GIB)

/* The strings last as long as their dwarf_lines, and each may be NULL. */
struct source_frame {
	const char *symbol; /* mangled, where the language does that */
	const char *file;
	uint32_t line;
	uint32_t start_line;
};

struct dwarf_lines;

bool elf_has_dwarf(const struct elf_file *file);

/* `shared` is the file that dwz made, or NULL. Both must outlive the result, which may be NULL. */
struct dwarf_lines *dwarf_lines_open(const struct elf_file *file, const struct elf_file *shared);
void dwarf_lines_free(struct dwarf_lines *lines);

/* Appends the address's source_frames, the innermost inlined function first. */
void dwarf_lines_find(struct dwarf_lines *lines, uint64_t address, GArray *frames);
