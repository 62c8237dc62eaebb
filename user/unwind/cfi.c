#include "user/unwind/cfi.h"

#include <dwarf.h>
#include <stdlib.h>

#define MAX_OPERATIONS 32
#define MAX_CACHED_RULES 262144

struct file_rules {
	Dwarf_CFI *cfi;
	GHashTable *rules; /* by address; NULL where there is none */
};

static bool fits_offset(Dwarf_Word number)
{
	return (int64_t)number == (int32_t)number;
}

/* The common forms become base + offset; any other keeps its expression. */
static bool convert(const Dwarf_Op *operations, size_t count, struct rule_value *value)
{
	const Dwarf_Op *first = operations;

	if (count == 1 && first->atom == DW_OP_regx && first->number < REGISTER_COUNT) {
		value->base = (uint8_t)first->number;
		value->in_memory = false;
	} else if (count == 1 && first->atom == DW_OP_bregx && first->number < REGISTER_COUNT &&
		   fits_offset(first->number2)) {
		value->base = (uint8_t)first->number;
		value->offset = (int32_t)first->number2;
	} else if (count == 2 && first->atom == DW_OP_call_frame_cfa &&
		   first[1].atom == DW_OP_plus_uconst && fits_offset(first[1].number)) {
		value->base = BASE_CFA;
		value->offset = (int32_t)first[1].number;
	} else if (count && count <= MAX_OPERATIONS) {
		value->operation_count = (uint8_t)count;
		value->operations = g_memdup2(operations, count * sizeof(*operations));
	} else {
		return false;
	}
	return true;
}

static struct rule *convert_frame(Dwarf_Frame *frame)
{
	struct rule_value values[REGISTER_COUNT];
	struct rule head = { 0 };
	size_t value_count = 0;
	Dwarf_Op *operations;
	size_t count;

	if (dwarf_frame_info(frame, NULL, NULL, &head.is_signal_frame) != CPU_PC ||
	    dwarf_frame_cfa(frame, &operations, &count) || !convert(operations, count, &head.cfa))
		return NULL;
	for (int number = 0; number < REGISTER_COUNT; number++) {
		struct rule_value value = { .target = (uint8_t)number };
		Dwarf_Op storage[3];

		if (dwarf_frame_register(frame, number, storage, &operations, &count))
			continue;
		if (!count) {
			/* libdw has the defaults of rbx and rax mixed up, so the ABI decides. */
			head.kept_registers |= REGISTER_BIT(number) & CALLEE_SAVED_REGISTERS;
			head.is_root |= number == CPU_PC && operations;
			continue;
		}
		value.in_memory = operations[count - 1].atom != DW_OP_stack_value;
		count -= !value.in_memory;

		bool is_just_cfa = count == 1 && operations->atom == DW_OP_call_frame_cfa;

		if (!(number == CPU_SP && is_just_cfa) && convert(operations, count, &value))
			values[value_count++] = value;
	}
	return rule_new(&head, values, value_count);
}

static struct rule *read_rule(Dwarf_CFI *cfi, uint64_t address)
{
	Dwarf_Frame *frame = NULL;
	struct rule *rule = dwarf_cfi_addrframe(cfi, address, &frame) ? NULL : convert_frame(frame);

	free(frame);
	return rule;
}

static void free_file_rules(void *data)
{
	struct file_rules *rules = data;

	dwarf_cfi_end(rules->cfi);
	g_hash_table_unref(rules->rules);
	g_free(rules);
}

/* libdw reads whole sections, or without section headers all from the table to the end. */
static bool is_within_limits(const struct elf_file *elf)
{
	static const char *const names[] = { ".eh_frame", ".eh_frame_hdr" };

	if (!elf->sections->len)
		return elf->size <= ELF_MAX_SECTION_SIZE;
	for (guint i = 0; i < elf->sections->len; i++) {
		const struct elf_section *section =
			&g_array_index(elf->sections, struct elf_section, i);

		if ((!strcmp(section->name, names[0]) || !strcmp(section->name, names[1])) &&
		    section->header.sh_size > ELF_MAX_SECTION_SIZE)
			return false;
	}
	return true;
}

static struct file_rules *rules_of(struct mapped_file *file)
{
	if (!file->unwind_rules) {
		struct file_rules *rules = g_new0(struct file_rules, 1);

		if (file->elf->is_64_bit && is_within_limits(file->elf))
			rules->cfi = dwarf_getcfi_elf(file->elf->elf);
		rules->rules = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)rule_free);
		file->unwind_rules = rules;
		file->free_unwind_rules = free_file_rules;
	}
	return file->unwind_rules;
}

const struct rule *cfi_rule_in_file(struct mapped_file *file, uint64_t address)
{
	struct file_rules *rules = rules_of(file);
	void *rule;

	if (!g_hash_table_lookup_extended(rules->rules, GSIZE_TO_POINTER(address), NULL, &rule)) {
		if (g_hash_table_size(rules->rules) >= MAX_CACHED_RULES)
			g_hash_table_remove_all(rules->rules);
		rule = read_rule(rules->cfi, address);
		g_hash_table_insert(rules->rules, GSIZE_TO_POINTER(address), rule);
	}
	return rule;
}

/* libdw takes call frame information only from an ELF file, so the record is wrapped in one. */
struct wrapper {
	Elf64_Ehdr header;
	Elf64_Shdr sections[3];
	char names[16];
};

struct rule *cfi_rule_in_code(const struct jit_code *code, uint64_t offset)
{
	size_t size = 0;
	const void *frames = code->eh_frame ? g_bytes_get_data(code->eh_frame, &size) : NULL;
	struct wrapper wrapper = {
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					 ELFDATA2LSB, EV_CURRENT },
			    .e_type = ET_DYN,
			    .e_machine = EM_X86_64,
			    .e_version = EV_CURRENT,
			    .e_shoff = offsetof(struct wrapper, sections),
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = G_N_ELEMENTS(wrapper.sections),
			    .e_shstrndx = 1 },
		.sections[1] = { .sh_type = SHT_STRTAB,
				 .sh_offset = offsetof(struct wrapper, names),
				 .sh_size = sizeof(wrapper.names) },
		.sections[2] = { .sh_name = 1,
				 .sh_type = SHT_PROGBITS,
				 .sh_addr = (code->size + 7) & ~UINT64_C(7),
				 .sh_offset = sizeof(wrapper),
				 .sh_size = size },
		.names = "\0.eh_frame",
	};

	if (!frames)
		return NULL;

	g_autofree char *image = g_malloc(sizeof(wrapper) + size);

	memcpy(image, &wrapper, sizeof(wrapper));
	memcpy(image + sizeof(wrapper), frames, size);
	elf_version(EV_CURRENT);

	g_autoptr(Elf) elf = elf_memory(image, sizeof(wrapper) + size);
	Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);
	struct rule *rule = read_rule(cfi, offset);

	dwarf_cfi_end(cfi);
	return rule;
}
