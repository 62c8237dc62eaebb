#include "user/arch/aarch64/encoding.h"
#include "user/runtime/go/assembly.h"
#include "user/runtime/go/processor.h"

#define READ_THREAD_POINTER 0xd53bd040U /* mrs x0, tpidr_el0 */
#define LOAD_CURG 0xf9400086U		/* ldr x6, [x4, #offset] */
#define SAVE_LINK 0xf9000383U		/* str x3, [x28, #offset] */
#define SAVE_DEPTH 0xf90007e4U		/* str x4, [sp, #8] */
#define LOAD_FROM_GOT 0xf940037bU	/* ldr x27, [x27, #offset] */
#define MOVE_CONSTANT 0xd280001bU	/* movz x27, #constant */
#define KEEP_CONSTANT 0xf280001bU	/* movk x27, #constant */
#define OFFSET_BITS 0x3ffc00U
#define CONSTANT_BITS 0x1fffe0U
#define CALLBACK_SLOT 16

struct code {
	uint64_t start;
	size_t count;
	uint32_t words[64];
};

static struct code code_of(struct mapped_file *file, const char *name)
{
	struct code code = { 0 };

	code.count = go_read_assembly(file, name, &code.start, code.words, sizeof(code.words)) /
		     INSTRUCTION_SIZE;
	return code;
}

/* Returns the first instruction that is `wanted` but for the bits of an operand, or NULL. */
static const uint32_t *find(const struct code *code, uint32_t wanted, uint32_t operand_bits)
{
	for (size_t i = 0; i < code->count; i++) {
		if ((code->words[i] & ~operand_bits) == wanted)
			return &code->words[i];
	}
	return NULL;
}

static uint32_t offset_in(const uint32_t *word)
{
	return word ? bits_of(*word, 10, 12) * WORD_SIZE : 0;
}

/* The offset is in a library's GOT. A linker turns that load into a movz of 0 and a movk. */
static void find_g(const struct code *code, struct go_layout *layout)
{
	const uint32_t *load = find(code, LOAD_FROM_GOT, OFFSET_BITS);
	const uint32_t *move = find(code, KEEP_CONSTANT, CONSTANT_BITS)
				       ?: find(code, MOVE_CONSTANT, CONSTANT_BITS);

	if (!find(code, READ_THREAD_POINTER, 0))
		return;
	if (move)
		layout->probe.g_in_tls = (int32_t)bits_of(*move, 5, 16);
	else if (load && load > code->words)
		layout->tls_slot =
			adrp_page(load[-1], code->start + (uint64_t)(load - 1 - code->words) *
								  INSTRUCTION_SIZE) +
			offset_in(load);
}

struct go_layout go_layout_read(struct mapped_file *file)
{
	struct go_layout layout = { .probe.calls_back = code_of(file, "crosscall2").count > 0,
				    .cgo_call_slot = WORD_SIZE,
				    .callback_slot = CALLBACK_SLOT };
	struct code code = code_of(file, "runtime.load_g");

	find_g(&code, &layout);
	code = code_of(file, "runtime.systemstack");
	layout.probe.curg_in_m = offset_in(find(&code, LOAD_CURG, OFFSET_BITS));
	code = code_of(file, "runtime.morestack");
	layout.probe.link_in_g = offset_in(find(&code, SAVE_LINK, OFFSET_BITS));
	code = code_of(file, "runtime.asmcgocall");
	layout.knows_cgo_call = find(&code, SAVE_DEPTH, 0);
	return layout;
}
