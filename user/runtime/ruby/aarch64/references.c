#include "user/arch/aarch64/operands.h"
#include "user/runtime/ruby/processor.h"

#define MAX_SEARCHED_SIZE (16 * KIB)

/* A variable with no symbol is never reached through the global offset table. */
static bool is_wanted(const struct operand *operand, enum reference_kind kind,
		      const GElf_Shdr *table)
{
	if (kind == REFERENCE_CODE)
		return operand->use == USE_CALL || operand->use == USE_BRANCH;
	return operand->use == USE_ADDRESS &&
	       !(table && operand->value - table->sh_addr < table->sh_size);
}

GArray *ruby_references_of(struct mapped_file *file, uint64_t function, enum reference_kind kind)
{
	GArray *found = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	struct native_symbol bounds = native_names_bounds(file->names, function);
	const GElf_Shdr *table = elf_file_section(file->elf, ".got");
	uint8_t code[MAX_SEARCHED_SIZE];
	size_t size = elf_file_read(file->elf, function, code,
				    bounds.start == function ? MIN(bounds.size, sizeof(code)) : 0);
	g_autoptr(GArray) operands = operands_in_code(code, size, function);

	for (guint i = 0; i < operands->len; i++) {
		const struct operand *operand = &g_array_index(operands, struct operand, i);

		if (is_wanted(operand, kind, table) && operand->value - function >= bounds.size)
			g_array_append_val(found, operand->value);
	}
	return found;
}
