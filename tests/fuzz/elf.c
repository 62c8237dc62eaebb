/* The input is an ELF file, and also every debug file that it asks for. */
#include <unistd.h>

#include "resolve/debug/debug_files.h"
#include "resolve/debug/native_names.h"
#include "resolve/elf/symbols_by_address.h"
#include "resolve/elf/symbols_by_name.h"
#include "tests/fuzz/common/fuzz.h"
#include "user/unwind/cfi.h"

#define MAX_SECTIONS_TO_VISIT 32

static void read_name(const char *name, const GElf_Sym *symbol G_GNUC_UNUSED,
		      void *context G_GNUC_UNUSED)
{
	g_free(g_strdup(name));
}

static int open_input(int input_fd, const char *path)
{
	touch(path);
	return dup(input_fd);
}

static void name(struct mapped_file *file, uint64_t address)
{
	struct native_symbol symbol;
	struct go_function go;

	native_names_find(file->names, address, &symbol);
	g_free(native_display_name(&symbol, "module", address));
	g_free(symbol.name);
	if (native_names_find_go(file->names, address, &go))
		touch(go.file);
	native_names_bounds(file->names, address);
	cfi_rule_in_file(file, address);
}

/* Takes over the file, or NULL. */
static void name_all(struct elf_file *file)
{
	if (!file)
		return;

	struct mapped_file *mapped = g_new(struct mapped_file, 1);

	*mapped = (struct mapped_file){ .references = 1,
					.elf = file,
					.names = native_names_new(file) };
	name(mapped, file->entry);
	for (size_t i = 0; i < MAX_SECTIONS_TO_VISIT; i++) {
		const GElf_Shdr *section = elf_file_section_at(file, i);

		if (!section || !(section->sh_flags & SHF_EXECINSTR))
			continue;
		name(mapped, section->sh_addr);
		name(mapped, section->sh_addr + section->sh_size / 2);
		name(mapped, section->sh_addr + section->sh_size - 1);
	}
	elf_first_export(file, (const char *const[]){ "absent", "exported", NULL });
	elf_symbols_visit(file, SHT_DYNSYM, ANY_SYMBOL, (const char *const[]){ "exported", NULL },
			  read_name, NULL);
	elf_file_segment_at_offset(file, file->entry);
	mapped_file_unref(mapped);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct elf_file *file = elf_file_open(memory_file(bytes, size));

	if (!file)
		return 0;

	struct debug_search search = { .path = "/lib/input.so",
				       .root_fd = file->fd,
				       .open_in_root = open_input };

	elf_file_free(find_debug_file(file, &search));
	elf_file_free(find_shared_debug_file(file, &search));
	name_all(open_mini_debug_info(file));
	name_all(file);
	return 0;
}
