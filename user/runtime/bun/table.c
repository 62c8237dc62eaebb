#include "user/runtime/bun/table.h"

#include <fcntl.h>

/* Bun exports only what Node does, but under a symbol version of its own. */
bool bun_recognises(const struct mapped_file *file)
{
	static const char version[] = "\0BUN_";
	const GElf_Shdr *section =
		file->elf->soname ? NULL : elf_file_section(file->elf, ".dynstr");
	g_autofree char *names = elf_file_read_section(file->elf, section);

	return section && names && memmem(names, section->sh_size, version, sizeof(version) - 1);
}

/* Bun refuses to start with an option that it does not know. */
bool bun_knows_switch(char *const *command)
{
	g_autofree char *name = g_path_get_basename(command[0]);
	bool is_bun = !strcmp(name, "bun") || !strcmp(name, "bunx");
	g_autofree char *path = g_find_program_in_path(is_bun ? command[0] : "bun");

	return path && file_contains(open(path, O_PATH | O_CLOEXEC), "useJITDump");
}
