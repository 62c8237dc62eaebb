/*
 * Every frame of V8's has a record, so a step only has to know whether interrupted code has built
 * its own. x30 cannot tell, as it always holds some return address. The code ahead can.
 */
#include "user/arch/aarch64/emulator.h"
#include "user/arch/aarch64/frame_records.h"
#include "user/process/memory.h"
#include "user/runtime/v8/processor.h"
#include "user/unwind/cfi.h"
#include "user/unwind/code_reader.h"

#define MAX_INSTRUCTIONS 1024
#define MAX_PROLOGUE_INSTRUCTIONS 20
#define MAX_PATHS 64
#define MAX_TABLE_JUMP_SIZE 12
/* C++ calls these two kinds of code, which save its registers above their records. */
#define ENTRY_FRAME_TOP (20 * WORD_SIZE)
#define REGEXP_FRAME_TOP (12 * WORD_SIZE)
#define ENTRY_MARKER 2
#define CONSTRUCT_ENTRY_MARKER 4
#define WORD_STORE_FUNCTION 0xa9016fe1U /* stp x1, x27, [sp, #16] */

const struct code_conventions v8_conventions = {
	.alignment = 32,
	.prologue_size = 48,
	.sparkplug_frame_offset = 0,
	.regexp_frame_pointer = REGEXP_FRAME_TOP,
	.regexp_argument = 0,
	.max_maglev_size = 28 * KIB, /* tbz reaches 32 KiB */
};

enum evidence {
	EVIDENCE_NONE,
	EVIDENCE_TAIL_CALL, /* Sparkplug's code returns in this way too, with its frame. */
	EVIDENCE_NO_FRAME,
	EVIDENCE_FRAME,
};

struct search {
	struct machine_code *code;
	unsigned int instructions_left;
	uint64_t starts[MAX_PATHS];
	size_t count;
};

/* ldr, str, ldp or stp of x30 */
static bool transfers_link_register(uint32_t word)
{
	bool is_pair = (word & 0xfe000000) == 0xa8000000;

	return (is_pair && bits_of(word, 10, 5) == CPU_LR) ||
	       ((is_pair || (word & 0xfe800000) == 0xf8000000) && bits_of(word, 0, 5) == CPU_LR);
}

/* A switch or a regular expression's backtracking adds to, or loads from, an address nearby. */
static bool is_table_jump(struct machine_code *code, uint64_t jump)
{
	for (uint64_t back = INSTRUCTION_SIZE; back <= MAX_TABLE_JUMP_SIZE;
	     back += INSTRUCTION_SIZE) {
		if ((instruction_at(code, jump - back) & 0x9f000000) == 0x10000000) /* adr */
			return true;
	}
	return (instruction_at(code, jump - INSTRUCTION_SIZE) & 0xff000000) == 0x8b000000; /* add */
}

static enum evidence evidence_in(struct machine_code *code, uint32_t word, uint64_t pc)
{
	if (is_call(word) || word == WORD_FP_TO_SP)
		return EVIDENCE_FRAME;
	if (transfers_link_register(word))
		return bits_of(word, 22, 1) ? EVIDENCE_FRAME : EVIDENCE_NO_FRAME;
	if (is_return(word) || sets_frame_pointer(word))
		return EVIDENCE_NO_FRAME;
	return is_indirect_jump(word) && !is_table_jump(code, pc) ? EVIDENCE_TAIL_CALL
								  : EVIDENCE_NONE;
}

static void add_path(struct search *search, uint64_t start)
{
	for (size_t i = 0; i < search->count; i++) {
		if (search->starts[i] == start)
			return;
	}
	if (search->count < MAX_PATHS)
		search->starts[search->count++] = start;
}

static enum evidence follow_path(struct search *search, uint64_t pc)
{
	for (; search->instructions_left; pc += INSTRUCTION_SIZE) {
		uint32_t word = instruction_at(search->code, pc);
		enum evidence evidence = evidence_in(search->code, word, pc);

		search->instructions_left--;
		if (!evidence && branch_target(word, pc))
			add_path(search, branch_target(word, pc));
		if (evidence || ends_path(word))
			return evidence;
	}
	return EVIDENCE_NONE;
}

static enum evidence find_evidence(const struct cursor *cursor, const struct frame *frame,
				   unsigned int instructions)
{
	enum evidence enough = frame_file(frame) ? EVIDENCE_TAIL_CALL : EVIDENCE_NO_FRAME;
	enum evidence best = EVIDENCE_NONE;
	struct code_reader reader;
	struct search search = { .code = &reader.code, .instructions_left = instructions };

	code_reader_init(&reader, cursor, frame);
	add_path(&search, cursor_pc(cursor));
	for (size_t i = 0; i < search.count && best < enough; i++) {
		enum evidence evidence = follow_path(&search, search.starts[i]);

		best = MAX(best, evidence);
	}
	return best;
}

static bool is_entry_frame(const struct cursor *cursor, uint64_t fp)
{
	uint64_t marker;

	return fp > cursor_sp(cursor) && cursor_read(cursor, fp - WORD_SIZE, &marker) &&
	       (marker == ENTRY_MARKER || marker == CONSTRUCT_ENTRY_MARKER);
}

static bool leave_by_record(struct cursor *cursor, const struct frame *frame, bool is_regexp)
{
	uint64_t fp = cursor->registers[CPU_FP];
	bool is_entry = frame_file(frame) && is_entry_frame(cursor, fp);

	if (!cursor_follow_frame_pointer(cursor))
		return false;
	if (is_entry || is_regexp)
		cursor_set(cursor, CPU_SP, fp + (is_entry ? ENTRY_FRAME_TOP : REGEXP_FRAME_TOP));
	return true;
}

/* Code with no frame may have moved sp, as when it pushes or drops arguments. */
static bool leave_by_link_register(struct code_stepper *stepper, struct cursor *cursor)
{
	if (code_stepper_try(stepper, cursor, &arch_frameless_rule) != STEP_CALLER)
		return false;
	cursor->known_registers &= ~REGISTER_BIT(CPU_SP);
	return true;
}

static bool has_unwind_information(const struct cursor *caller)
{
	struct frame frame =
		frame_locate(caller->process, cursor_pc(caller) - 1, &caller->snapshot->moment);

	return frame_file(&frame) && cfi_rule_in_file(frame_file(&frame), frame.file_address);
}

enum step v8_leave_frame(struct code_stepper *stepper, struct cursor *cursor,
			 const struct frame *frame, bool is_regexp)
{
	struct cursor callee = *cursor;
	enum evidence evidence = callee.was_interrupted
					 ? find_evidence(cursor, frame, MAX_INSTRUCTIONS)
					 : EVIDENCE_FRAME;
	bool has_frame = evidence == EVIDENCE_FRAME || evidence == EVIDENCE_NONE;

	if (!(has_frame ? leave_by_record(cursor, frame, is_regexp)
			: leave_by_link_register(stepper, cursor)))
		return STEP_FAILED;
	/* C++ needs its exact sp, and what it calls may be no builtin but a PLT entry. */
	if (callee.was_interrupted && !cursor_knows_sp(cursor) && has_unwind_information(cursor) &&
	    code_stepper_step(stepper, &callee, frame, true) == STEP_CALLER &&
	    cursor_pc(&callee) == cursor_pc(cursor))
		*cursor = callee;
	return STEP_CALLER;
}

bool v8_has_built_frame(const struct cursor *cursor)
{
	static const struct frame generated = { 0 };

	return cursor->snapshot->code.size &&
	       find_evidence(cursor, &generated, MAX_PROLOGUE_INSTRUCTIONS) != EVIDENCE_NO_FRAME;
}

/* v8_leave_frame has already taken such code to have a frame. */
bool v8_is_past_frame_setup(const struct cursor *cursor G_GNUC_UNUSED, uint64_t start G_GNUC_UNUSED)
{
	return false;
}

/* The first of two stores makes room for four slots, and the second has the function. */
bool v8_is_filling_frame(const struct cursor *cursor, uint64_t fp)
{
	static const struct frame generated = { 0 };
	struct code_reader reader;

	if (!cursor->was_interrupted || fp - cursor_sp(cursor) != 4 * WORD_SIZE)
		return false;
	code_reader_init(&reader, cursor, &generated);
	return instruction_at(&reader.code, cursor_pc(cursor)) == WORD_STORE_FUNCTION;
}

/* The builtin has pushed the deoptimiser and a word of padding. */
bool v8_sp_above_deoptimizer(const struct cursor *cursor, uint64_t *sp)
{
	*sp = cursor_sp(cursor) + 2 * WORD_SIZE;
	return true;
}
