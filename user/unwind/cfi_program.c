#include "user/unwind/cfi_program.h"

#include <dwarf.h>

#include "user/unwind/expression.h"

#define MAX_REGISTER_NUMBER 255
#define MAX_REMEMBERED_STATES 256
#define MAX_EXPRESSION_SIZE KIB
#define PRIMARY_OPCODE_MASK 0xc0 /* If any of these bits is set, the others are an operand. */

/* Says where a value is. A column with no base and no expression has the value of the callee. */
struct column {
	bool is_undefined;
	bool has_base;
	bool in_memory;
	uint64_t base;
	uint64_t offset;
	struct byte_reader expression;
};

struct row {
	struct column cfa;
	struct column registers[REGISTER_COUNT + 1]; /* The last one takes all other numbers. */
};

struct program {
	const struct fde *fde;
	struct byte_reader instructions;
	uint64_t location;
	struct row row;
	struct row initial_row;
	GArray *remembered_rows;
};

static uint64_t read_register(struct byte_reader *reader)
{
	uint64_t number = byte_reader_leb128(reader);

	reader->failed |= number > MAX_REGISTER_NUMBER;
	return MIN(number, REGISTER_COUNT);
}

static uint64_t read_scaled_offset(struct program *program, bool is_signed)
{
	uint64_t factor = is_signed ? (uint64_t)byte_reader_sleb128(&program->instructions)
				    : byte_reader_leb128(&program->instructions);

	return factor * (uint64_t)program->fde->cie.data_alignment;
}

static struct column read_expression(struct byte_reader *reader, bool in_memory)
{
	uint64_t size = byte_reader_leb128(reader);

	reader->failed |= size > MAX_EXPRESSION_SIZE;
	return (struct column){ .in_memory = in_memory,
				.expression = { .bytes = byte_reader_take(reader, size),
						.size = size } };
}

static struct column from_cfa(uint64_t offset, bool in_memory)
{
	return (struct column){
		.has_base = true, .base = BASE_CFA, .offset = offset, .in_memory = in_memory
	};
}

/* Executes an instruction that is about one register, and returns that register's new column. */
static struct column execute_for_register(struct program *program, uint8_t opcode, uint64_t number)
{
	struct byte_reader *reader = &program->instructions;

	switch (opcode) {
	case DW_CFA_offset:
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		return from_cfa(read_scaled_offset(program, opcode == DW_CFA_offset_extended_sf),
				true);
	case DW_CFA_GNU_negative_offset_extended:
		return from_cfa(-read_scaled_offset(program, false), true);
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		return from_cfa(read_scaled_offset(program, opcode == DW_CFA_val_offset_sf), false);
	case DW_CFA_register:
		return (struct column){ .has_base = true, .base = read_register(reader) };
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		return read_expression(reader, opcode == DW_CFA_expression);
	case DW_CFA_restore:
	case DW_CFA_restore_extended:
		return program->initial_row.registers[number];
	default:
		reader->failed |= opcode != DW_CFA_undefined && opcode != DW_CFA_same_value;
		return (struct column){ .is_undefined = opcode == DW_CFA_undefined };
	}
}

static void execute(struct program *program)
{
	struct byte_reader *reader = &program->instructions;
	struct column *cfa = &program->row.cfa;
	GArray *remembered = program->remembered_rows;
	uint8_t byte = byte_reader_u8(reader);
	uint8_t opcode = byte & PRIMARY_OPCODE_MASK ? byte & PRIMARY_OPCODE_MASK : byte;
	uint64_t operand = byte - opcode;

	switch (opcode) {
	case DW_CFA_nop:
	case DW_CFA_AARCH64_negate_ra_state: /* Every return address is stripped anyway. */
		break;
	case DW_CFA_GNU_args_size:
		byte_reader_leb128(reader);
		break;
	case DW_CFA_set_loc:
		program->location = fde_read_address(program->fde, reader);
		break;
	case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
		operand = byte_reader_unsigned(reader, (size_t)1 << (opcode - DW_CFA_advance_loc1));
		__attribute__((fallthrough));
	case DW_CFA_advance_loc:
		program->location += operand * program->fde->cie.code_alignment;
		break;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
		*cfa = (struct column){ .has_base = true, .base = read_register(reader) };
		__attribute__((fallthrough));
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
		cfa->offset = opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset
				      ? byte_reader_leb128(reader)
				      : read_scaled_offset(program, true);
		cfa->expression = (struct byte_reader){ 0 };
		break;
	case DW_CFA_def_cfa_register:
		/* After an expression there is no offset to keep, so the CFA is then unknown. */
		cfa->base = read_register(reader);
		cfa->expression = (struct byte_reader){ 0 };
		break;
	case DW_CFA_def_cfa_expression:
		*cfa = read_expression(reader, false);
		break;
	case DW_CFA_remember_state:
		reader->failed |= remembered->len == MAX_REMEMBERED_STATES;
		g_array_append_val(remembered, program->row);
		break;
	case DW_CFA_restore_state:
		reader->failed |= !remembered->len;
		if (remembered->len) {
			program->row = g_array_index(remembered, struct row, remembered->len - 1);
			g_array_set_size(remembered, remembered->len - 1);
		}
		break;
	default:
		operand = opcode & PRIMARY_OPCODE_MASK ? MIN(operand, REGISTER_COUNT)
						       : read_register(reader);
		program->row.registers[operand] = execute_for_register(program, opcode, operand);
	}
}

static bool run_to(struct program *program, struct byte_reader instructions, uint64_t address)
{
	program->instructions = instructions;
	while (byte_reader_left(&program->instructions) && program->location <= address)
		execute(program);
	return !program->instructions.failed;
}

static bool convert(const struct column *column, uint8_t target, struct rule_value *value)
{
	*value = (struct rule_value){ .target = target,
				      .base = (uint8_t)column->base,
				      .in_memory = column->in_memory,
				      .offset = (int32_t)column->offset };
	if (column->expression.size) {
		value->expression = expression_parse(column->expression);
		return value->expression;
	}
	return column->has_base && column->base != REGISTER_COUNT &&
	       (int64_t)column->offset == value->offset;
}

static struct rule *rule_of_row(const struct row *row, const struct cie *cie)
{
	struct rule_value values[REGISTER_COUNT];
	struct rule head = { .is_signal_frame = cie->is_signal_frame,
			     .is_root = row->registers[CPU_RETURN_COLUMN].is_undefined };
	size_t count = 0;

	if (cie->return_column != CPU_RETURN_COLUMN || !convert(&row->cfa, CPU_SP, &head.cfa))
		return NULL;
	for (unsigned int number = 0; number < REGISTER_COUNT; number++) {
		unsigned int source = number == CPU_PC ? CPU_RETURN_COLUMN : number;
		struct column column = row->registers[source];

		/* The call has overwritten what the caller had in a link register. */
		if (number == CPU_RETURN_COLUMN && number != CPU_PC && !cie->is_signal_frame)
			continue;
		if (!column.has_base && !column.expression.size && !column.is_undefined) {
			head.kept_registers |= REGISTER_BIT(number) & CALLEE_SAVED_REGISTERS;
			/* A return address that has not been saved is still in the link register.
			 */
			column = (struct column){ .has_base = source != number, .base = source };
		}
		count += convert(&column, (uint8_t)number, &values[count]);
	}
	return rule_new(&head, values, count);
}

struct rule *cfi_program_run(struct eh_frame *eh_frame, uint64_t address)
{
	struct fde fde;

	if (!eh_frame_find(eh_frame, address, &fde))
		return NULL;

	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct row));
	struct program program = { .fde = &fde, .location = fde.start, .remembered_rows = rows };

	if (!run_to(&program, fde.cie.instructions, address))
		return NULL;
	program.initial_row = program.row;
	return run_to(&program, fde.instructions, address) ? rule_of_row(&program.row, &fde.cie)
							   : NULL;
}
