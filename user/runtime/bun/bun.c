/* Bun: JavaScriptCore in a program that keeps frame pointers and has no unwind information. */
#include <fcntl.h>

#include "user/runtime/bun/interpreter.h"
#include "user/runtime/runtimes.h"
#include "user/unwind/cfi.h"
#include "user/unwind/code_reader.h"

#define CODE_BLOCK_SLOT (2 * WORD_SIZE)
/* push rbp; mov rbp, rsp; mov qword [rbp + 16], 0 */
#define STUB_START "\x55\x48\x89\xe5\x48\xc7\x45\x10\x00\x00\x00\x00"
#define STUB_START_SIZE (sizeof(STUB_START) - 1)
#define JUMP_OPCODE 0xe9
#define JUMP_SIZE 5
#define MAX_STUB_SIZE 120

/* It exports only what Node does, but under a symbol version of its own. */
static bool recognises(const struct mapped_file *file)
{
	static const char version[] = "\0BUN_";
	const GElf_Shdr *section =
		file->elf->soname ? NULL : elf_file_section(file->elf, ".dynstr");
	g_autofree char *names = elf_file_read_section(file->elf, section);

	return section && names && memmem(names, section->sh_size, version, sizeof(version) - 1);
}

/* The stub lies in the middle of its function, which jumps over it. */
static bool is_in_stub(const struct cursor *cursor, const struct frame *frame)
{
	uint64_t start = frame->address -
			 MIN(frame->address - frame->mapping->start, MAX_STUB_SIZE + JUMP_SIZE);
	struct code_reader code;
	size_t size;
	int32_t length;

	if (frame->code)
		start = MAX(start, frame->code->start);
	code_reader_init(&code, cursor, frame);

	uint64_t offset = frame->address - start;
	const uint8_t *bytes = code_reader_at(&code, start, offset + STUB_START_SIZE, &size);

	for (size_t i = JUMP_SIZE; i <= offset && i + STUB_START_SIZE <= size; i++) {
		if (bytes[i - JUMP_SIZE] != JUMP_OPCODE ||
		    memcmp(bytes + i, STUB_START, STUB_START_SIZE) != 0)
			continue;
		memcpy(&length, bytes + i - sizeof(length), sizeof(length));
		if ((int64_t)(offset - i) < length)
			return true;
	}
	return false;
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
		return is_in_stub(cursor, frame);
	if (!cursor_get(cursor, CPU_FP, &pointer) ||
	    !cursor_read(cursor, pointer + CODE_BLOCK_SLOT, &code_block) || code_block)
		return false;
	if (frame->code && cursor_read(cursor, pointer + WORD_SIZE, &caller) &&
	    caller - frame->code->start < frame->code->size)
		return true;
	return is_in_stub(cursor, frame);
}

static bool step_frame(void *state, struct unwinder *unwinder, struct cursor *cursor,
		       struct frame *frame, enum step *step)
{
	struct mapped_file *file = frame_file(frame);

	if (file && file->runtime == &bun_runtime)
		bun_interpreter_mark(state, cursor, frame);
	if (file && (file->runtime != &bun_runtime || cfi_rule_in_file(file, frame->file_address)))
		return false;
	if (file && cursor_is_at_process_entry(cursor))
		return false;

	bool is_stub = is_native_call_frame(cursor, frame);

	*step = code_stepper_step(unwinder->code_stepper, cursor, frame, true);
	if (is_stub && *step == STEP_CALLER)
		frame->source = FRAME_HIDDEN;
	return true;
}

/* Bun refuses to start with an option that it does not know. */
static bool knows_switch(char *const *command)
{
	g_autofree char *name = g_path_get_basename(command[0]);
	bool is_bun = !strcmp(name, "bun") || !strcmp(name, "bunx");
	g_autofree char *path = g_find_program_in_path(is_bun ? command[0] : "bun");

	return path && file_contains(open(path, O_PATH | O_CLOEXEC), "useJITDump");
}

const struct runtime bun_runtime = {
	.name = "jsc",
	.recognises = recognises,
	.naming_switch = "start Bun with BUN_JSC_useJITDump=1, which names the functions that it compiles",
	.environment = {
		.variables = { { "BUN_JSC_useJITDump", "1" } },
		.suits = knows_switch,
		.directory_variable = "TMPDIR",
		.file_pattern = "^jit-[0-9]+-[0-9]",
	},
	.attach = bun_interpreter_attach,
	.detach = bun_interpreter_detach,
	.step = step_frame,
};
