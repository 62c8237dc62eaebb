/* PHP's JIT code is jumped to from execute_ex, and runs in that function's frame. */
#include "resolve/elf/symbols_by_name.h"
#include "user/runtime/php/processor.h"
#include "user/runtime/runtime.h"
#include "user/unwind/cfi.h"

struct php {
	struct mapped_file *file;    /* which the runtime_set keeps open */
	uint64_t inside_interpreter; /* an address in execute_ex, past its prologue */
	GElf_Sym fiber_root;
};

static void note_symbol(const char *name, const GElf_Sym *symbol, void *context)
{
	struct php *php = context;

	if (!strcmp(name, "execute_ex"))
		php->inside_interpreter = symbol->st_value + symbol->st_size / 2;
	else if (!strcmp(name, "make_fcontext"))
		php->fiber_root = *symbol;
}

static void *load(struct mapped_file *file)
{
	static const char *const prefixes[] = { "execute_ex", "make_fcontext", NULL };
	struct php *php = g_new0(struct php, 1);

	php->file = file;
	elf_symbols_visit(file->elf, SHT_DYNSYM, CODE_SYMBOLS, prefixes, note_symbol, php);
	return php;
}

static void *attach(struct process *process G_GNUC_UNUSED,
		    const struct mapping *mapping G_GNUC_UNUSED, const void *loaded)
{
	return g_memdup2(loaded, sizeof(struct php));
}

static bool step_frame(void *state, struct unwinder *unwinder, struct cursor *cursor,
		       struct frame *frame, enum step *step)
{
	struct php *php = state;

	if (frame_file(frame) == php->file && !cursor->was_interrupted &&
	    frame->file_address - php->fiber_root.st_value < php->fiber_root.st_size) {
		*step = STEP_ROOT;
		return true;
	}
	/* The opcode cache is shared memory; PCRE's JIT code is not. */
	if (frame->mapping->backing != BACKING_JIT || !frame->mapping->shared)
		return false;
	for (uint64_t scratch = 0; scratch <= php_scratch_size; scratch += php_scratch_size) {
		struct cursor caller = *cursor;

		cursor_set(&caller, CPU_SP, cursor_sp(cursor) + scratch);
		*step = code_stepper_try(unwinder_code_stepper(unwinder), &caller,
					 cfi_rule_in_file(php->file, php->inside_interpreter));
		if (*step == STEP_CALLER) {
			*cursor = caller;
			mark_missing_callers(unwinder, frame);
			return true;
		}
	}
	return false;
}

const struct runtime php_runtime = {
	.name = "php",
	.marker = "zend_execute",
	.may_not_generate_code = true,
	.naming_switch =
		"PHP 8 names what it compiles if started with -d opcache.enable_cli=1 -d opcache.jit=tracing -d opcache.jit_buffer_size=64M -d opcache.jit_debug=0x10",
	.load = load,
	.attach = attach,
	.detach = g_free,
	.step = step_frame,
};
