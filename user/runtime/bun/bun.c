/* Bun: JavaScriptCore in a program that keeps frame pointers and has no unwind information. */
#include <fcntl.h>

#include "user/runtime/runtimes.h"
#include "user/unwind/cfi.h"

#define CODE_BLOCK_SLOT (2 * WORD_SIZE)

/* It exports only what Node does, but under a symbol version of its own. */
static bool recognises(const struct mapped_file *file)
{
	static const char version[] = "\0BUN_";
	const GElf_Shdr *section =
		file->elf->soname ? NULL : elf_file_section(file->elf, ".dynstr");
	g_autofree char *names = elf_file_read_section(file->elf, section);

	return section && names && memmem(names, section->sh_size, version, sizeof(version) - 1);
}

/* Optimised code builds a frame of its own for a native callee, which would pass for recursion. */
static bool is_native_call_frame(const struct cursor *cursor, const struct frame *frame)
{
	uint64_t pointer;
	uint64_t code_block;
	uint64_t caller;

	return frame->code && !cursor->was_interrupted && cursor_get(cursor, CPU_FP, &pointer) &&
	       cursor_read(cursor, pointer + CODE_BLOCK_SLOT, &code_block) && !code_block &&
	       cursor_read(cursor, pointer + WORD_SIZE, &caller) &&
	       caller - frame->code->start < frame->code->size;
}

static bool step_frame(void *state G_GNUC_UNUSED, struct unwinder *unwinder, struct cursor *cursor,
		       struct frame *frame, enum step *step)
{
	struct mapped_file *file = frame_file(frame);

	if (file && (file->runtime != &bun_runtime || cfi_rule_in_file(file, frame->file_address)))
		return false;
	if (file && cursor_is_at_process_entry(cursor))
		return false;
	if (is_native_call_frame(cursor, frame))
		frame->source = FRAME_HIDDEN;
	*step = code_stepper_step(unwinder->code_stepper, cursor, frame, true);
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
	.naming_switch = "start Bun with BUN_JSC_useJITDump=1",
	.environment = {
		.variables = { { "BUN_JSC_useJITDump", "1" } },
		.suits = knows_switch,
		.directory_variable = "TMPDIR",
		.file_pattern = "^jit-[0-9]+-[0-9]",
	},
	.step = step_frame,
};
