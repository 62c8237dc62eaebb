/* The input is a byte of flags, then code, its .eh_frame, and the registers and the stack. */
#include "tests/fuzz/common/target.h"
#include "user/unwind/code_reader.h"

#define CODE_START 0x10000
#define STACK_START 0x7ff000000000
#define STACK_WORDS 128

enum flag {
	IS_LISTED = 1 << 0,
	HAS_BYTES = 1 << 1,
	KEEPS_FRAME_POINTER = 1 << 2,
	HAS_WINDOW = 1 << 3,
};

struct scene {
	unsigned int flags;
	struct jit_code code;
};

/* Random words would hardly ever point at anything. */
static uint64_t take_word(struct byte_reader *input)
{
	uint8_t kind = byte_reader_u8(input) % 4;
	uint64_t value = byte_reader_unsigned(input, kind == 3 ? sizeof(uint64_t) : 1);

	return kind == 0 ? CODE_START + value : kind == 1 ? STACK_START + value * WORD_SIZE : value;
}

/* The unwinder tries this rule only in a runtime's own file. */
static void try_shifted_stack(struct cursor cursor, const struct frame *frame,
			      const struct jit_code *code)
{
	struct code_reader reader;

	code_reader_init(&reader, &cursor, frame);

	struct rule *rule = arch_rule_from_shifted_stack(
		&reader.code, code->start, code->start + code->size, cursor_pc(&cursor));

	rule_apply(rule, &cursor);
	rule_free(rule);
}

static bool step_frame(void *context, struct unwinder *unwinder, struct cursor *cursor,
		       struct frame *frame, enum step *step)
{
	struct scene *scene = context;

	if (scene->flags & IS_LISTED) {
		frame->source = FRAME_TABLE;
		frame->code = &scene->code;
		frame->may_change = false;
	}
	if (!(scene->flags & KEEPS_FRAME_POINTER))
		return false;
	if (!unwinder_frames(unwinder)->len)
		try_shifted_stack(*cursor, frame, &scene->code);
	*step = code_stepper_step(unwinder_code_stepper(unwinder), cursor, frame, true);
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct byte_reader input = { .bytes = bytes, .size = size };
	struct scene scene = { .flags = byte_reader_u8(&input) };
	struct byte_reader code = take_part(&input);
	struct byte_reader frames = take_part(&input);
	uint64_t stack[STACK_WORDS];
	struct snapshot snapshot = {
		.stack = { { STACK_START, sizeof(stack), (const uint8_t *)stack, NULL } },
		.code = { CODE_START, scene.flags & HAS_WINDOW ? code.size / 2 : 0, code.bytes,
			  NULL },
	};

	if (!code.size)
		return 0;
	for (size_t i = REGISTER_COUNT; i-- > 0;)
		snapshot.registers[i] = take_word(&input);
	for (size_t i = 0; i < STACK_WORDS; i++)
		stack[i] = take_word(&input);

	g_autoptr(GBytes) code_bytes = g_bytes_new(code.bytes, code.size);
	g_autoptr(GBytes) eh_frame = g_bytes_new(frames.bytes, frames.size);
	struct process *process = mock_target_new();
	struct unwinder *unwinder = unwinder_new();

	scene.code = (struct jit_code){ .id = 1,
					.start = CODE_START,
					.size = code.size,
					.name = "function",
					.bytes = scene.flags & HAS_BYTES ? code_bytes : NULL,
					.eh_frame = eh_frame };
	target_map_code(process, CODE_START, CODE_START + code.size);
	target_write(process, CODE_START, code.bytes, code.size);
	target_unwind(unwinder, process, &snapshot, (struct stepper){ step_frame, &scene });

	size_t depth = unwinder_frames(unwinder)->len;

	/* This time the caches are full. */
	target_unwind(unwinder, process, &snapshot, (struct stepper){ step_frame, &scene });
	require(unwinder_frames(unwinder)->len == depth);
	jit_name_clear(&scene.code.parts);
	unwinder_free(unwinder);
	process_unref(process);
	return 0;
}
