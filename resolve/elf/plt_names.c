/* Linkers order stubs in many ways, but each jumps through a slot that a relocation names. */
#include "resolve/elf/plt_names.h"

#include "resolve/elf/plt_stubs.h"
#include "resolve/elf/symtab_reader.h"

static const char *const section_names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };

struct plt_names {
	const struct elf_file *file;
	const GElf_Shdr *sections[G_N_ELEMENTS(section_names)];
	GArray *relocations; /* Elf64_Rela, by slot; NULL until needed */
};

struct plt_names *plt_names_new(const struct elf_file *file)
{
	struct plt_names *names = g_new0(struct plt_names, 1);

	names->file = file;
	for (size_t i = 0; file->is_64_bit && i < G_N_ELEMENTS(section_names); i++)
		names->sections[i] = elf_file_section(file, section_names[i]);
	return names;
}

void plt_names_free(struct plt_names *names)
{
	g_clear_pointer(&names->relocations, g_array_unref);
	g_free(names);
}

static void load_relocations(struct plt_names *names, const char *section_name)
{
	const GElf_Shdr *section = elf_file_section(names->file, section_name);
	g_autofree Elf64_Rela *all = elf_file_read_section(names->file, section);

	for (size_t i = 0; section && all && i < section->sh_size / sizeof(*all); i++) {
		uint64_t type = ELF64_R_TYPE(all[i].r_info);

		if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
		    type == R_X86_64_IRELATIVE || type == R_AARCH64_JUMP_SLOT ||
		    type == R_AARCH64_GLOB_DAT || type == R_AARCH64_IRELATIVE)
			g_array_append_val(names->relocations, all[i]);
	}
}

static const Elf64_Rela *relocation_of(struct plt_names *names, uint64_t slot)
{
	if (!names->relocations) {
		names->relocations = g_array_new(FALSE, FALSE, sizeof(Elf64_Rela));
		load_relocations(names, ".rela.plt");
		load_relocations(names, ".rela.dyn");
		g_array_sort(names->relocations, compare_leading_u64);
	}

	const Elf64_Rela *below = last_in_array_at_or_below(names->relocations, slot);

	return below && below->r_offset == slot ? below : NULL;
}

static const GElf_Shdr *stub_section_at(const struct plt_names *names, uint64_t address)
{
	for (size_t i = 0; i < G_N_ELEMENTS(section_names); i++) {
		const GElf_Shdr *section = names->sections[i];

		if (section && address - section->sh_addr < section->sh_size)
			return section;
	}
	return NULL;
}

bool plt_names_find(struct plt_names *names, uint64_t address, struct native_symbol *found,
		    uint64_t *resolver)
{
	const GElf_Shdr *section = stub_section_at(names, address);

	if (!section)
		return false;

	struct plt_stub stub = plt_stub_at(names->file, section, address);
	const Elf64_Rela *relocation = stub.slot ? relocation_of(names, stub.slot) : NULL;
	g_autofree char *name =
		relocation ? elf_dynamic_symbol(names->file, ELF64_R_SYM(relocation->r_info),
						&(Elf64_Sym){ 0 })
			   : NULL;

	*resolver = 0;
	*found = (struct native_symbol){ .start = stub.start, .size = stub.size };
	if (name)
		found->name = g_strconcat(name, PLT_SUFFIX, NULL);
	else if (relocation)
		*resolver = (uint64_t)relocation->r_addend;
	return true;
}
