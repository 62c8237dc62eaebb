#include "user/runtime/hotspot/x86_64/partial_frames.h"

#include "user/process/memory.h"

#define MAX_PROLOGUE_SIZE 96
#define MAX_WRAPPER_EXIT_SIZE 48
#define MAX_ADAPTER_SIZE 8192
#define MAX_STUB_SIZE 16384
#define ENTER "55 48 8b ec" /* push rbp; mov rbp, rsp */
#define ANY_4 "?? ?? ?? ??"
/* mov r10, the poll's pc; mov [r15 + d32], r10; jmp to the safepoint */
#define SLOW_RETURN_POLL "49 ba " ANY_4 " " ANY_4 " 4d 89 97 " ANY_4 " e9"
#define RESTORE_SP "48 8b a4 24 " ANY_4
#define LOAD_RETURN_ADDRESS "48 8b 04 24"  /* mov rax, [rsp] */
#define STORE_RETURN_ADDRESS "48 89 04 24" /* mov [rsp], rax */
#define SP_TO_R11 "4c 8b dc"
#define SP_TO_R13 "4c 8b ec"
#define R13_TO_SP "49 8b e5"
#define CALLERS_SP_TO_R13 "4c 8d 6c 24 08" /* lea r13, [rsp + 8] */
#define ENTRY_TO_SP "49 8b a7 ?? ?? 00 00" /* mov rsp, [r15 + d32] */
#define ENTRY_TO_SP_OFFSET 3
#define MAX_RESTORE_SIZE 32
#define REX_B 0x41
#define SEARCH_BLOCK_SIZE 1024
#define CALL 0xe8
#define POP 0x58
#define POP_FP 0x5d

enum place {
	ANYWHERE,
	IN_PROLOGUE,
	IN_STUB_SECTION,
};

enum state {
	NO_FRAME,
	FP_PUSHED,
	FP_NOT_SAVED_YET, /* sp has moved by the whole frame */
};

static const struct shape {
	enum place place;
	enum state state;
	size_t before;
	const char *pattern;
} compiled_shapes[] = {
	{ IN_PROLOGUE, NO_FRAME, 0, "89 84 24" },	  /* the stack bang */
	{ IN_PROLOGUE, NO_FRAME, 0, "55" },		  /* push rbp */
	{ IN_PROLOGUE, FP_PUSHED, 1, "55 48 ?? ec" },	  /* then sub rsp, or mov rbp, rsp */
	{ IN_PROLOGUE, FP_PUSHED, 4, ENTER " 48 ?? ec" }, /* with PreserveFramePointer */
	{ IN_PROLOGUE, FP_NOT_SAVED_YET, 2, "00 00 48 89 6c 24" },	 /* mov [rsp + d8], rbp */
	{ IN_PROLOGUE, FP_NOT_SAVED_YET, 2, "00 00 48 89 2c 24" },	 /* mov [rsp], rbp */
	{ IN_PROLOGUE, FP_NOT_SAVED_YET, 2, "00 00 48 89 ac 24" },	 /* mov [rsp + d32], rbp */
	{ IN_PROLOGUE, FP_NOT_SAVED_YET, 4, "48 83 ec ?? 48 89 6c 24" }, /* after a short sub rsp */
	{ IN_PROLOGUE, FP_NOT_SAVED_YET, 4, "48 83 ec ?? 48 89 2c 24" },
	{ ANYWHERE, FP_PUSHED, 0, "5d" },		 /* pop rbp */
	{ ANYWHERE, NO_FRAME, 0, "c3" },		 /* ret */
	{ ANYWHERE, NO_FRAME, 1, "5d 49 3b" },		 /* the return poll: cmp rsp, [r15 + d] */
	{ ANYWHERE, NO_FRAME, 0, "0f 87 " ANY_4 " c3" }, /* and its ja */
	{ ANYWHERE, NO_FRAME, 0, "85 05 " ANY_4 " c3" }, /* the return poll of JDK 8 */
	{ ANYWHERE, NO_FRAME, 0, "4d 8b 97 " ANY_4 " 41 85 02 c3" }, /* and of JDK 11 */
	{ ANYWHERE, NO_FRAME, 0, "41 85 02 c3" },
	{ ANYWHERE, NO_FRAME, 5, "48 83 c4 ?? 5d e9" }, /* add rsp; pop rbp; jump to rethrow */
	{ ANYWHERE, NO_FRAME, 8, "48 81 c4 " ANY_4 " 5d e9" },
	{ ANYWHERE, NO_FRAME, 0, SLOW_RETURN_POLL },
	{ ANYWHERE, NO_FRAME, 10, SLOW_RETURN_POLL },
	{ ANYWHERE, NO_FRAME, 17, SLOW_RETURN_POLL },
	{ IN_STUB_SECTION, NO_FRAME, 0, "48 bb" }, /* mov rbx, Method*; jmp to the interpreter */
	{ IN_STUB_SECTION, NO_FRAME, 10, "48 bb " ANY_4 " " ANY_4 " e9" },
};

static inline unsigned int hex_digit(char digit)
{
	return (unsigned int)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
}

size_t match_code(const uint8_t *code, size_t size, const char *pattern)
{
	size_t length = 0;

	for (; *pattern; pattern += pattern[2] ? 3 : 2, length++) {
		if (length == size ||
		    (*pattern != '?' &&
		     code[length] != (hex_digit(pattern[0]) << 4 | hex_digit(pattern[1]))))
			return 0;
	}
	return length;
}

size_t search_code(const uint8_t *code, size_t size, size_t from, const char *pattern)
{
	while (from < size && !match_code(code + from, size - from, pattern))
		from++;
	return MIN(from, size);
}

bool code_matches(struct code_reader *code, uint64_t pc, size_t before, const char *pattern)
{
	size_t size;
	const uint8_t *bytes = code_reader_at(code, pc - before, strlen(pattern) / 3 + 1, &size);

	return match_code(bytes, size, pattern);
}

uint64_t direct_call_target(struct process *process, uint64_t pc)
{
	uint8_t call[1 + sizeof(int32_t)];
	int32_t distance;

	if (!process_read(process, pc - sizeof(call), call, sizeof(call)) || call[0] != CALL)
		return 0;
	memcpy(&distance, call + 1, sizeof(distance));
	return pc + (uint64_t)distance;
}

uint32_t continuation_entry_field(const uint8_t *stubs, size_t size)
{
	size_t found = search_code(stubs, size, 0, ENTRY_TO_SP);
	uint32_t offset = 0;

	if (found < size)
		memcpy(&offset, stubs + found + ENTRY_TO_SP_OFFSET, sizeof(offset));
	return offset;
}

/* mov rsp, [r15 + d32] */
bool starts_return_barrier(struct code_reader *code, uint64_t pc)
{
	return code_matches(code, pc, 0, "49 8b a7");
}

/* add rsp, d; pop rbp */
bool starts_epilogue(struct code_reader *code, uint64_t pc)
{
	return code_matches(code, pc, 0, "48 83 c4 ?? 5d") ||
	       code_matches(code, pc, 0, "48 81 c4 " ANY_4 " 5d");
}

struct exit_rule frameless_exit_rule(void)
{
	return exit_above(CPU_SP, 0, false);
}

static bool is_in(enum place place, const struct blob *blob, uint64_t pc)
{
	uint64_t entry = blob->tier ? blob->verified_entry : blob->code;

	if (place == IN_PROLOGUE)
		return pc - entry < MAX_PROLOGUE_SIZE || pc - blob->osr_entry < MAX_PROLOGUE_SIZE;
	return place == ANYWHERE || (blob->tier && pc >= blob->stub_section);
}

bool compiled_exit_rule(struct code_reader *code, const struct blob *blob, uint64_t pc,
			struct exit_rule *rule)
{
	*rule = exit_above(CPU_SP, 0, false);
	if (pc <= blob->verified_entry || pc == blob->code || pc == blob->osr_entry)
		return true;
	for (size_t i = 0; i < G_N_ELEMENTS(compiled_shapes); i++) {
		const struct shape *shape = &compiled_shapes[i];

		if (!is_in(shape->place, blob, pc) ||
		    !code_matches(code, pc, shape->before, shape->pattern))
			continue;
		if (shape->state == FP_PUSHED)
			*rule = exit_above(CPU_SP, WORD_SIZE, true);
		else if (shape->state == FP_NOT_SAVED_YET)
			*rule = exit_above(CPU_SP, blob->frame_size - WORD_SIZE, false);
		return true;
	}
	return false;
}

bool stub_exit_rule(struct code_reader *code, uint64_t pc, struct exit_rule *rule)
{
	bool has_pushed = code_matches(code, pc, 1, ENTER);

	*rule = exit_above(CPU_SP, has_pushed ? WORD_SIZE : 0, has_pushed);
	return has_pushed || code_matches(code, pc, 0, ENTER) || code_matches(code, pc, 0, "c3");
}

bool wrapper_exit_rule(struct code_reader *code, const struct blob *blob, uint64_t pc,
		       struct exit_rule *rule)
{
	if (stub_exit_rule(code, pc, rule) || !blob->frame_size)
		return true;
	/* Before the frame there are checks, and for Object.hashCode a whole fast path. */
	for (uint64_t next = pc; next < blob->frame_complete && next - pc < CODE_BLOCK_SIZE;
	     next++) {
		if (code_matches(code, next, 0, ENTER))
			return true;
	}
	/* After leave, it checks for an exception and, in JDK 25, for a safepoint. */
	for (size_t back = 1; back < MAX_WRAPPER_EXIT_SIZE; back++) {
		if (code_matches(code, pc, back, "c9 49 ?? 7f 08") ||
		    code_matches(code, pc, back, "c9 41 f6 47")) {
			uint64_t end = pc - back;

			while (end < pc && !code_matches(code, end, 0, "0f 85 " ANY_4 " c3"))
				end++;
			return pc <= end + 7;
		}
	}
	return false;
}

/* On the way from the interpreter, the return address waits in rax while sp is aligned. */
static struct exit_rule to_compiled_exit_rule(const uint8_t *code, size_t size, size_t offset)
{
	size_t push = search_code(code, size, 0, "48 83 e4 f0 50") + 4; /* and rsp, -16; push rax */

	if (push >= size)
		return exit_above(CPU_SP, 0, false);

	size_t start = MIN(search_code(code, push, 0, LOAD_RETURN_ADDRESS),
			   search_code(code, push, 0, SP_TO_R11));

	return offset > start + 3 && offset <= push ? exit_in_registers(CPU_AX, CPU_SP)
						    : exit_above(CPU_SP, 0, false);
}

/* Into the interpreter, r13 gets the caller's sp and the return address moves below the arguments.
 */
static struct exit_rule to_interpreter_exit_rule(const uint8_t *code, size_t size, size_t from,
						 size_t offset)
{
	size_t pop_first = search_code(code, size, from, "58 " SP_TO_R13);
	size_t lea_first = search_code(code, size, from, CALLERS_SP_TO_R13);
	size_t patch = search_code(code, size, from, SP_TO_R13);

	if (offset == pop_first + 1)
		return exit_in_registers(CPU_AX, CPU_SP);
	if (offset > pop_first)
		return offset <= search_code(code, size, pop_first, STORE_RETURN_ADDRESS)
			       ? exit_in_registers(CPU_AX, CPU_13)
			       : exit_with_sp_in(CPU_13, 0);
	if (offset > lea_first) {
		size_t pop = lea_first + 5;
		bool has_popped = pop + 2 < size && code[pop] == POP && offset > pop;

		/* sub rsp with a one-byte or a four-byte size, then push rax. */
		return has_popped && offset <= pop + (code[pop + 2] == 0x83 ? 5 : 8)
			       ? exit_in_registers(CPU_AX, CPU_13)
			       : exit_with_sp_in(CPU_13, 0);
	}
	/* While it has the VM patch the call site, r13 holds its own sp. */
	if (offset > patch && offset <= search_code(code, size, patch, R13_TO_SP))
		return exit_above(CPU_13, 0, false);
	return exit_above(CPU_SP, 0, false);
}

struct exit_rule adapter_exit_rule(struct code_reader *code, const struct blob *blob, uint64_t pc)
{
	uint8_t bytes[MAX_ADAPTER_SIZE];
	size_t size = process_read_some(
		code->process, blob->code, bytes,
		MIN(blob->address + blob->identity.size - blob->code, sizeof(bytes)));
	size_t jump = search_code(bytes, size, 0, "41 ff e3"); /* jmp r11 ends the first half */

	if (pc - blob->code <= jump)
		return to_compiled_exit_rule(bytes, jump, pc - blob->code);
	return to_interpreter_exit_rule(bytes, size, jump, pc - blob->code);
}

/* The address of the next mov rsp, [rsp + d32] in the blob, or 0 if there is none. */
static uint64_t find_sp_restore(struct code_reader *code, const struct blob *blob, uint64_t pc)
{
	uint64_t end = MIN(blob->address + blob->identity.size, pc + MAX_STUB_SIZE);

	/* With whole aligned blocks, all the pcs of one stub read the same bytes. */
	for (uint64_t block = pc - pc % SEARCH_BLOCK_SIZE; block < end;
	     block += SEARCH_BLOCK_SIZE) {
		uint8_t bytes[SEARCH_BLOCK_SIZE + MAX_RESTORE_SIZE];
		size_t size = process_read_some(code->process, block, bytes, sizeof(bytes));
		size_t found = search_code(bytes, size, MAX(block, pc) - block, RESTORE_SP);

		if (found < size)
			return block + found < end ? block + found : 0;
	}
	return 0;
}

bool recover_frame_pointer(struct code_reader *code, const struct blob *blob, struct pc_info *site,
			   struct cursor *cursor)
{
	uint64_t pc = cursor_pc(cursor);
	uint64_t sp = cursor_sp(cursor);
	uint64_t fp;
	size_t size;

	if (!site->is_searched_for_restore)
		site->sp_restore = find_sp_restore(code, blob, pc);
	site->is_searched_for_restore = true;

	const uint8_t *bytes = code_reader_at(code, site->sp_restore, MAX_RESTORE_SIZE, &size);
	size_t next = match_code(bytes, size, RESTORE_SP);
	uint32_t offset;

	if (!next || size < MAX_RESTORE_SIZE)
		return false;
	memcpy(&offset, bytes + next - sizeof(offset), sizeof(offset));
	if (!cursor_read(cursor, sp + offset, &sp) || sp - cursor_sp(cursor) - offset > KIB)
		return false;
	/* Other registers are popped before rbp is. */
	for (; next < MAX_RESTORE_SIZE - 1 && bytes[next] != POP_FP; sp += WORD_SIZE) {
		next += bytes[next] == REX_B;
		if ((bytes[next++] & 0xf8) != POP)
			return false;
	}
	if (next >= MAX_RESTORE_SIZE || bytes[next] != POP_FP || !cursor_read(cursor, sp, &fp) ||
	    fp - sp > KIB)
		return false;
	cursor_set(cursor, CPU_FP, fp);
	return true;
}
