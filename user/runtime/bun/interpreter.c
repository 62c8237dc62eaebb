#include "user/runtime/bun/interpreter.h"

/* JavaScriptCore fills this with the address of each opcode's handler when it starts. */
#define OPCODE_SECTION "__DATA,__jsc_opcodes"
#define MAX_OPCODES 2048
#define MAX_INTERPRETER_SIZE (2 * MIB)

struct interpreter_code {
	uint64_t start;
	uint64_t end;
	uint64_t read_at;
	struct named_site *site;
};

void *bun_interpreter_attach(struct process *process G_GNUC_UNUSED,
			     const struct mapping *mapping G_GNUC_UNUSED)
{
	struct interpreter_code *code = g_new0(struct interpreter_code, 1);

	code->site = named_site_new(tier_find("jsc", "interpreter"), 0, 1);
	code->site->functions[0].name = INTERPRETED_NAME;
	return code;
}

void bun_interpreter_detach(void *state)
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

void bun_interpreter_mark(void *state, const struct cursor *cursor, struct frame *frame)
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
