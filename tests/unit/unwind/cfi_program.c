/* Compares the interpreter with libdw, on the libraries that this program has loaded. */
#include "user/unwind/cfi_program.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <link.h>

#include "tests/unit/unit.h"
#include "user/arch/arch.h"

#define ADDRESSES_PER_FILE 20000

static bool is_same(const struct rule_value *ours, const Dwarf_Op *operations, size_t count)
{
	if (!ours || !count)
		return !ours && !count;
	if (count == 1 && operations->atom == DW_OP_regx)
		return !ours->in_memory && ours->base == operations->number;
	if (count == 1 && operations->atom == DW_OP_bregx)
		return ours->base == operations->number &&
		       ours->offset == (int64_t)operations->number2;
	if (ours->target != CPU_SP &&
	    ours->in_memory == (operations[count - 1].atom == DW_OP_stack_value))
		return false;
	if (count == 1 && operations->atom == DW_OP_call_frame_cfa)
		return ours->base == BASE_CFA && !ours->offset;
	if (count > 1 && operations->atom == DW_OP_call_frame_cfa &&
	    operations[1].atom == DW_OP_plus_uconst)
		return ours->base == BASE_CFA && ours->offset == (int64_t)operations[1].number;
	return ours->expression;
}

static bool agrees(const struct rule *rule, Dwarf_Frame *frame)
{
	Dwarf_Op storage[3];
	Dwarf_Op *operations;
	size_t count = 0;
	bool is_signal_frame;

	if (!frame || dwarf_frame_cfa(frame, &operations, &count) || !count)
		return !rule;
	dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);
	if (!rule || rule->is_signal_frame != is_signal_frame ||
	    !is_same(&rule->cfa, operations, count))
		return false;
	for (int number = 0; number < REGISTER_COUNT; number++) {
		const struct rule_value *ours = NULL;

		for (size_t i = 0; i < rule->value_count; i++) {
			if (rule->values[i].target == number)
				ours = &rule->values[i];
		}
		dwarf_frame_register(frame, number, storage, &operations, &count);
		if (number == CPU_PC && rule->is_root != (!count && operations))
			return false;
		/* libdw spells out that sp is the CFA, which a rule implies. */
		if (number == CPU_SP && count == 2 && operations[1].atom == DW_OP_stack_value)
			count = 0;
		if (!is_same(ours, operations, count))
			return false;
	}
	return true;
}

static int compare_library(struct dl_phdr_info *library, size_t size G_GNUC_UNUSED, void *found)
{
	if (*library->dlpi_name != '/')
		return 0;

	struct elf_file *file = elf_file_open(open(library->dlpi_name, O_RDONLY | O_CLOEXEC));
	Elf *elf = elf_begin(file->fd, ELF_C_READ_MMAP, NULL);
	Dwarf_CFI *judge = dwarf_getcfi_elf(elf);
	struct eh_frame *eh_frame = eh_frame_of_file(file);
	const GElf_Shdr *text = elf_file_section(file, ".text");

	/* The code before .text has the PLT, whose CFA is an expression. */
	for (uint64_t end = text ? text->sh_addr + text->sh_size : 0, address = 0; address < end;
	     address += end / ADDRESSES_PER_FILE | 1) {
		struct rule *rule = cfi_program_run(eh_frame, address);
		Dwarf_Frame *frame = NULL;

		dwarf_cfi_addrframe(judge, address, &frame);
		require(agrees(rule, frame), "%s differs at %#lx", library->dlpi_name, address);
		*(size_t *)found += rule != NULL;
		rule_free(rule);
		free(frame);
	}
	eh_frame_free(eh_frame);
	dwarf_cfi_end(judge);
	elf_end(elf);
	elf_file_free(file);
	return 0;
}

TEST(real_libraries_give_the_same_rules_as_with_libdw)
{
	size_t found = 0;

	dl_iterate_phdr(compare_library, &found);
	ck_assert_uint_gt(found, 100000);
}
