/* Linkers order their stubs in many ways, but each stub jumps through a slot that a relocation
 * names. */
#include "resolve/plt_names.h"

#define STUB_SIZE 16
#define SMALL_STUB_SIZE 8
#define JUMP_THROUGH_SLOT "\xff\x25" /* jmp [rip + disp32] */
#define JUMP_SIZE 6

struct plt_names {
	const struct elf_file *file;
	GArray *relocations; /* Elf64_Rela, by slot; NULL until needed */
};

struct plt_names *plt_names_new(const struct elf_file *file)
{
	struct plt_names *names = g_new0(struct plt_names, 1);

	names->file = file;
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
		    type == R_X86_64_IRELATIVE)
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

	const Elf64_Rela *all = (const Elf64_Rela *)names->relocations->data;
	size_t count = count_at_or_below(all, names->relocations->len, sizeof(*all), slot);

	return count && all[count - 1].r_offset == slot ? &all[count - 1] : NULL;
}

static const GElf_Shdr *stub_section_at(const struct elf_file *file, uint64_t address)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };

	for (size_t i = 0; file->is_64_bit && i < G_N_ELEMENTS(sections); i++) {
		const GElf_Shdr *section = elf_file_section(file, sections[i]);

		if (section && address - section->sh_addr < section->sh_size)
			return section;
	}
	return NULL;
}

static char *imported_name(const struct elf_file *file, uint64_t index)
{
	const GElf_Shdr *table = elf_file_section_of_type(file, SHT_DYNSYM);
	Elf64_Sym symbol;

	if (!table || index >= table->sh_size / sizeof(symbol) ||
	    !read_at(file->fd, table->sh_offset + index * sizeof(symbol), &symbol, sizeof(symbol)))
		return NULL;
	return elf_file_read_string(file, elf_file_section_at(file, table->sh_link),
				    symbol.st_name);
}

bool plt_names_find(struct plt_names *names, uint64_t address, struct native_symbol *found,
		    uint64_t *resolver)
{
	const GElf_Shdr *section = stub_section_at(names->file, address);
	uint8_t stub[STUB_SIZE];
	int32_t distance;

	if (!section)
		return false;
	*resolver = 0;
	*found = (struct native_symbol){ .size = STUB_SIZE };
	if (elf_file_read(names->file, section->sh_addr, stub, sizeof(stub)) == sizeof(stub) &&
	    !memcmp(stub, JUMP_THROUGH_SLOT, 2) &&
	    !memcmp(stub + SMALL_STUB_SIZE, JUMP_THROUGH_SLOT, 2))
		found->size = SMALL_STUB_SIZE;
	found->start = address - (address - section->sh_addr) % found->size;

	size_t size = elf_file_read(names->file, found->start, stub, found->size);
	const uint8_t *jump = memmem(stub, size, JUMP_THROUGH_SLOT, 2);

	if (!jump || jump + JUMP_SIZE > stub + size)
		return true;
	memcpy(&distance, jump + 2, sizeof(distance));

	const Elf64_Rela *relocation = relocation_of(names, found->start + (uint64_t)(jump - stub) +
								    JUMP_SIZE + (uint64_t)distance);
	g_autofree char *name =
		relocation ? imported_name(names->file, ELF64_R_SYM(relocation->r_info)) : NULL;

	if (name)
		found->name = g_strconcat(name, PLT_SUFFIX, NULL);
	else if (relocation)
		*resolver = (uint64_t)relocation->r_addend;
	return true;
}
