/* Finds the files that hold what was stripped from an ELF file. */
#pragma once

#include "resolve/elf/elf_file.h"

/* Says for which files lines and inlined functions are wanted, and not only symbols. */
enum dwarf_use {
	/* Unpacking libc's DWARF costs as much as the rest of a recording. */
	DWARF_BUT_FOR_LIBC,
	DWARF_OF_ALL,
	DWARF_OF_NONE,
};

bool wants_dwarf_of(const struct elf_file *file, enum dwarf_use use);

struct debug_search {
	const char *path; /* of the stripped file, inside the root */
	int root_fd;	  /* the target's root, or -1 */
	/* Opens a regular file without leaving the root. */
	int (*open_in_root)(int root_fd, const char *path);
	bool asks_debuginfod;
	enum dwarf_use dwarf;
};

/* By build id, by debug link, and then from debuginfod. Each gives NULL if nothing matches. */
struct elf_file *find_debug_file(const struct elf_file *file, const struct debug_search *search);

/* Returns the file into which dwz has moved what several debug files share. */
struct elf_file *find_shared_debug_file(const struct elf_file *debug_file,
					const struct debug_search *search);

/* Returns the symbols that Fedora and others keep compressed inside a stripped file. */
struct elf_file *open_mini_debug_info(const struct elf_file *file);

/* Returns false if libdebuginfod is not installed. */
bool debuginfod_is_available(void);
