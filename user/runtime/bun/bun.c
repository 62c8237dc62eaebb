/* Bun: JavaScriptCore in a program that keeps frame pointers and has no unwind information. */
#include "user/runtime/bun/processor.h"
#include "user/runtime/bun/table.h"
#include "user/unwind/cfi.h"

#define CODE_BLOCK_SLOT (2 * WORD_SIZE)
/* JavaScriptCore fills this with the address of each opcode's handler when it starts. */
#define OPCODE_SECTION "__DATA,__jsc_opcodes"
#define MAX_OPCODES 2048
#define MAX_INTERPRETER_SIZE (2 * MIB)

extern const struct runtime bun_runtime;

struct interpreter_code {
	uint64_t start;
	uint64_t end;
	uint64_t read_at;
	struct inline_chain *site;
};

static void *attach(struct process *process G_GNUC_UNUSED,
		    const struct mapping *mapping G_GNUC_UNUSED, const void *loaded G_GNUC_UNUSED)
{
	struct interpreter_code *code = g_new0(struct interpreter_code, 1);

	code->site = inline_chain_new(tier_find("jsc", "interpreter"), 0, 1);
	code->site->functions[0].name = INTERPRETED_NAME;
	return code;
}

static void detach(void *state)
{
	g_free(((struct interpreter_code *)state)->site);
	g_free(state);
}

static void read_bounds(struct interpreter_code *code, const struct frame *frame)
{
	const GElf_Shdr *section = elf_file_section(frame_file(frame)->elf, OPCODE_SECTION);
	uint64_t handlers[MAX_OPCODES] = { 0 };
	uint64_t start = UINT64_MAX;
	uint64_t end = 0;

	code->read_at = section ? clock_now(CLOCK_MONOTONIC) : UINT64_MAX;
	if (!section ||
	    !process_read(frame->process, section->sh_addr + frame->address - frame->file_address,
			  handlers, MIN(section->sh_size, sizeof(handlers))))
		return;
	for (size_t i = 0; i < MAX_OPCODES && handlers[i]; i++) {
		start = MIN(start, handlers[i]);
		end = MAX(end, handlers[i] + 1);
	}
	if (end && end - start <= MAX_INTERPRETER_SIZE) {
		code->start = start;
		code->end = end;
	}
}

/* Each of the interpreter's frames is a function's, but no table says whose. */
static void mark_if_interpreted(void *state, const struct cursor *cursor, struct frame *frame)
{
	struct interpreter_code *code = state;

	if (frame->source != FRAME_NATIVE)
		return;
	if (!code->end && cursor->snapshot->moment.time > code->read_at)
		read_bounds(code, frame);
	if (frame->address < code->start || frame->address >= code->end)
		return;
	frame->source = FRAME_RUNTIME;
	frame->site = code->site;
}

/*
 * Optimised code calls native code through a stub with a frame of its own, which would pass for
 * recursion. The dump may be behind, so the code's bytes tell where its entry cannot.
 */
static bool is_native_call_frame(const struct cursor *cursor, const struct frame *frame)
{
	uint64_t pointer;
	uint64_t code_block;
	uint64_t caller;

	if (frame_file(frame))
		return false;
	if (cursor->was_interrupted)
		return bun_is_in_call_stub(cursor, frame);
	if (!cursor_get(cursor, CPU_FP, &pointer) ||
	    !cursor_read(cursor, pointer + CODE_BLOCK_SLOT, &code_block) || code_block)
		return false;
	if (frame->code && cursor_read(cursor, pointer + WORD_SIZE, &caller) &&
	    caller - frame->code->start < frame->code->size)
		return true;
	return bun_is_in_call_stub(cursor, frame);
}

static bool step_frame(void *state, struct unwinder *unwinder, struct cursor *cursor,
		       struct frame *frame, enum step *step)
{
	struct mapped_file *file = frame_file(frame);
	bool is_in_bun = frame_is_in_runtime(frame, &bun_runtime);

	if (is_in_bun)
		mark_if_interpreted(state, cursor, frame);
	if (file && (!is_in_bun || cfi_rule_in_file(file, frame->file_address)))
		return false;
	if (file && cursor_is_at_process_entry(cursor))
		return false;

	bool is_stub = is_native_call_frame(cursor, frame);

	*step = code_stepper_step(unwinder_code_stepper(unwinder), cursor, frame, true);
	if (is_stub && *step == STEP_CALLER)
		frame->source = FRAME_HIDDEN;
	return true;
}

const struct runtime bun_runtime = {
	BUN_TABLE_FIELDS,
	.attach = attach,
	.detach = detach,
	.step = step_frame,
};
