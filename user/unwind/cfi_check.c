#include "user/unwind/cfi_check.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "resolve/base/byte_reader.h"

#define MAX_REGISTER 255
#define MAX_REMEMBERED_STATES 256
#define MAX_BLOCK_SIZE KIB
#define OPCODE_MASK 0xc0 /* with any of these set, the rest is an operand */
#define SIZE_MASK 7
#define BASE_MASK 0x70

/* What a common entry says of the functions' entries that point to it. */
struct common_part {
	uint64_t offset;
	size_t address_size;
	bool has_augmentation;
};

/* A register, a number, a block, an address, or a size in bytes. NULL for an unknown opcode. */
static const char *const operands[UINT8_MAX - OPCODE_MASK + 1] = {
	[DW_CFA_nop] = "",
	[DW_CFA_set_loc] = "a",
	[DW_CFA_advance_loc1] = "1",
	[DW_CFA_advance_loc2] = "2",
	[DW_CFA_advance_loc4] = "4",
	[DW_CFA_offset_extended] = "rn",
	[DW_CFA_restore_extended] = "r",
	[DW_CFA_undefined] = "r",
	[DW_CFA_same_value] = "r",
	[DW_CFA_register] = "rn",
	[DW_CFA_remember_state] = "",
	[DW_CFA_restore_state] = "",
	[DW_CFA_def_cfa] = "nn",
	[DW_CFA_def_cfa_register] = "n",
	[DW_CFA_def_cfa_offset] = "n",
	[DW_CFA_def_cfa_expression] = "b",
	[DW_CFA_expression] = "rb",
	[DW_CFA_offset_extended_sf] = "rn",
	[DW_CFA_def_cfa_sf] = "nn",
	[DW_CFA_def_cfa_offset_sf] = "n",
	[DW_CFA_val_offset] = "rn",
	[DW_CFA_val_offset_sf] = "rn",
	[DW_CFA_val_expression] = "rb",
	[DW_CFA_GNU_args_size] = "n",
	[DW_CFA_GNU_negative_offset_extended] = "rn",
};

static struct byte_reader reader_between(const uint8_t *start, const uint8_t *end)
{
	return (struct byte_reader){ .bytes = start,
				     .size = end > start ? (size_t)(end - start) : 0 };
}

static bool take_operand(struct byte_reader *program, char kind, size_t address_size)
{
	if (kind == 'r')
		return byte_reader_leb128(program) <= MAX_REGISTER;
	if (kind == 'b') {
		uint64_t size = byte_reader_leb128(program);

		byte_reader_take(program, size);
		return size <= MAX_BLOCK_SIZE;
	}
	if (kind == 'n')
		byte_reader_leb128(program);
	else
		byte_reader_take(program, kind == 'a' ? address_size : (size_t)(kind - '0'));
	return true;
}

static bool is_safe_program(struct byte_reader program, size_t address_size)
{
	int remembered = 0;

	while (byte_reader_left(&program)) {
		uint8_t opcode = byte_reader_u8(&program);
		const char *kind = !(opcode & OPCODE_MASK)		     ? operands[opcode]
				   : (opcode & OPCODE_MASK) == DW_CFA_offset ? "n"
									     : "";

		remembered += (opcode == DW_CFA_remember_state) - (opcode == DW_CFA_restore_state);
		if (!kind || remembered > MAX_REMEMBERED_STATES)
			return false;
		for (; *kind; kind++) {
			if (!take_operand(&program, *kind, address_size))
				return false;
		}
	}
	return !program.failed;
}

/* SIZE_MAX for the encodings that have no fixed size. */
static size_t size_of_encoding(uint8_t encoding)
{
	static const size_t sizes[SIZE_MASK + 1] = { [DW_EH_PE_absptr] = 8,
						     [DW_EH_PE_udata2] = 2,
						     [DW_EH_PE_udata4] = 4,
						     [DW_EH_PE_udata8] = 8 };
	size_t size = sizes[encoding & SIZE_MASK];

	return size && (encoding & BASE_MASK) != DW_EH_PE_aligned ? size : SIZE_MAX;
}

static bool add_common_part(GArray *parts, uint64_t offset, const Dwarf_CIE *entry)
{
	struct common_part part = { offset, sizeof(uint64_t), *entry->augmentation == 'z' };
	struct byte_reader data = { .bytes = entry->augmentation_data,
				    .size = entry->augmentation_data_size };

	for (const char *letter = entry->augmentation + part.has_augmentation; *letter; letter++) {
		if (!part.has_augmentation || !strchr("LPRS", *letter))
			return false;

		size_t size = *letter == 'S' ? 0 : size_of_encoding(byte_reader_u8(&data));

		if (*letter == 'P')
			byte_reader_take(&data, size);
		else if (*letter == 'R')
			part.address_size = size;
	}
	g_array_append_val(parts, part);
	return !data.failed && is_safe_program(reader_between(entry->initial_instructions,
							      entry->initial_instructions_end),
					       part.address_size);
}

static bool is_safe_function(GArray *parts, const Dwarf_FDE *entry)
{
	const struct common_part *part = last_in_array_at_or_below(parts, entry->CIE_pointer);
	struct byte_reader body = reader_between(entry->start, entry->end);

	if (!part || part->offset != entry->CIE_pointer)
		return false;
	for (const char *kind = part->has_augmentation ? "aab" : "aa"; *kind; kind++)
		take_operand(&body, *kind, part->address_size);
	return is_safe_program(body, part->address_size);
}

static bool parse_entry(const void *frames, size_t size, Dwarf_Off offset, Dwarf_Off *next,
			Dwarf_CFI_Entry *entry)
{
	static const unsigned char ident[EI_NIDENT] = {
		[EI_CLASS] = ELFCLASS64, [EI_DATA] = ELFDATA2LSB
	};
	Elf_Data data = { .d_buf = (void *)frames, .d_size = size };

	return !dwarf_next_cfi(ident, &data, true, offset, next, entry);
}

size_t cfi_safe_size(const void *frames, size_t size)
{
	g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(struct common_part));
	Dwarf_CFI_Entry entry;
	Dwarf_Off offset = 0;

	for (Dwarf_Off next; offset + sizeof(uint32_t) <= size; offset = next) {
		/* An end mark, which linkers can leave in the middle too. */
		next = offset + sizeof(uint32_t);
		if (!memcmp((const uint8_t *)frames + offset, &(uint32_t){ 0 }, sizeof(uint32_t)))
			continue;
		if (!parse_entry(frames, size, offset, &next, &entry) ||
		    !(dwarf_cfi_cie_p(&entry) ? add_common_part(parts, offset, &entry.cie)
					      : is_safe_function(parts, &entry.fde)))
			break;
	}
	return offset;
}

bool cfi_is_safe_entry(const void *frames, size_t size, uint64_t offset)
{
	g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(struct common_part));
	Dwarf_CFI_Entry function;
	Dwarf_CFI_Entry common;
	Dwarf_Off next;

	return parse_entry(frames, size, offset, &next, &function) && !dwarf_cfi_cie_p(&function) &&
	       parse_entry(frames, size, function.fde.CIE_pointer, &next, &common) &&
	       dwarf_cfi_cie_p(&common) &&
	       add_common_part(parts, function.fde.CIE_pointer, &common.cie) &&
	       is_safe_function(parts, &function.fde);
}
