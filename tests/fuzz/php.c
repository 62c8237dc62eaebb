/*
 * The input lists damage to a small heap of PHP's, and a native stack to put its frames into.
 * Without that start, no garbage would get past the first pointer.
 */
#include "tests/fuzz/common/target.h"
#include "user/runtime/php/reads.h"
#include "user/runtime/php/stack.h"

#define OBJECT_WORDS 32
#define OBJECT_SIZE (OBJECT_WORDS * WORD_SIZE)
#define MAX_NATIVE_FRAMES 16

enum object {
	LEAF = 1,
	RUNNING_GENERATOR,
	WAITING_GENERATOR,
	BUILTIN_CALL,
	SCRIPT,
	OUTER,
	INNER,
	METHOD,
	BUILTIN,
	CODE,
	CLASS,
	TEXT,
	OBJECT_COUNT,
};

struct heap {
	uint64_t objects[OBJECT_COUNT][OBJECT_WORDS];
};

static uint64_t at(enum object object)
{
	return object * OBJECT_SIZE;
}

/* Four bytes are enough for any of the values. */
static void set(struct heap *heap, uint64_t address, uint64_t value)
{
	memcpy((uint8_t *)heap + address, &value, sizeof(uint32_t));
}

static void make_frames(struct heap *heap, const struct php_layout *layout)
{
	uint64_t placeholder = at(OUTER) + layout->generator.placeholder;
	const uint64_t callers[] = { [LEAF] = at(RUNNING_GENERATOR),
				     [RUNNING_GENERATOR] = placeholder,
				     [BUILTIN_CALL] = at(SCRIPT),
				     [SCRIPT] = 0 };

	for (enum object frame = LEAF; frame <= SCRIPT; frame++) {
		set(heap, at(frame) + layout->frame.opline, at(CODE) + layout->op.size);
		set(heap, at(frame) + layout->frame.function,
		    at(frame == BUILTIN_CALL ? BUILTIN : METHOD));
		set(heap, at(frame) + layout->frame.flags,
		    frame == LEAF ? 0 : layout->frame.top_flag);
		set(heap, at(frame) + layout->frame.caller, callers[frame]);
	}
	set(heap, placeholder + layout->frame.object, at(OUTER));
	set(heap, placeholder + layout->frame.caller, at(BUILTIN_CALL));
	set(heap, at(OUTER) + layout->generator.frame, at(WAITING_GENERATOR));
	set(heap, at(OUTER) + layout->generator.delegate, at(INNER));
	set(heap, at(INNER) + layout->generator.frame, at(RUNNING_GENERATOR));
}

/* One string is every name. */
static void make_functions(struct heap *heap, const struct php_layout *layout)
{
	set(heap, at(BUILTIN), layout->function.builtin_type);
	set(heap, at(BUILTIN) + layout->function.name, at(TEXT));
	set(heap, at(METHOD), layout->function.user_type);
	set(heap, at(METHOD) + layout->function.name, at(TEXT));
	set(heap, at(METHOD) + layout->function.scope, at(CLASS));
	set(heap, at(METHOD) + layout->function.file, at(TEXT));
	set(heap, at(METHOD) + layout->function.opcodes, at(CODE));
	set(heap, at(METHOD) + layout->function.opcode_count, 2);
	set(heap, at(CODE) + layout->op.line, 7);
	set(heap, at(CODE) + layout->op.code, layout->op.yield_from);
	set(heap, at(CLASS) + layout->class_name, at(TEXT));
	set(heap, at(TEXT) + layout->string.length, 1);
	set(heap, at(TEXT) + layout->string.text, 'a');
}

static void damage(struct heap *heap, struct byte_reader *input)
{
	enum object object = byte_reader_u8(input) % OBJECT_COUNT;
	uint64_t *word = &heap->objects[object][byte_reader_u8(input) % OBJECT_WORDS];

	damage_word(word, input, OBJECT_COUNT, OBJECT_SIZE);
}

/* As if the plan had copied from every word that it could be sent to. */
static GByteArray *copy_heap(const struct heap *heap)
{
	GByteArray *output = g_byte_array_new();

	add_copy(output, NOTE_ADDRESS(plan_note_key(PHP_NAME, PHP_CURRENT_FRAME_NOTE)),
		 &(uint64_t){ at(LEAF) }, WORD_SIZE);
	for (size_t address = OBJECT_SIZE; address < sizeof(*heap); address += WORD_SIZE)
		add_copy(output, address, (const uint8_t *)heap + address,
			 OBJECT_SIZE - address % OBJECT_SIZE);
	return output;
}

/* Each byte is a native frame. An odd one is a loop, and tells what is in its register. */
static void make_native_frames(struct php_sample *sample, struct byte_reader *input)
{
	do {
		uint8_t kind = byte_reader_u8(input);
		struct frame frame = { .source = FRAME_UNREADABLE, .sp = sample->native->len + 1 };
		struct php_loop loop = { .sp = frame.sp,
					 .frame = at(kind / 2 % OBJECT_COUNT),
					 .opline = at(CODE) };

		g_array_append_val(sample->native, frame);
		if (kind % 2)
			g_array_append_val(sample->loops, loop);
	} while (byte_reader_left(input) && sample->native->len < MAX_NATIVE_FRAMES);
}

static void place(const struct php_layout *layout, const struct heap *heap,
		  struct byte_reader *input)
{
	g_autoptr(GByteArray) output = copy_heap(heap);
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
	g_autoptr(GArray) loops = g_array_new(FALSE, FALSE, sizeof(struct php_loop));
	uint8_t choices = byte_reader_u8(input);
	struct snapshot snapshot = { .probed[PROBE_PLAN] = { output->data, output->len } };
	g_auto(copies_t) copies = copies_open(&snapshot);
	struct php_reader reader = { .layout = layout,
				     .copies = &copies,
				     .functions = function_table_new() };
	struct php_sample sample = { .snapshot = &snapshot,
				     .native = frames,
				     .truncation = choices & 1 ? TRUNCATED_TOO_DEEP : CAUSE_NONE,
				     .loops = loops,
				     .is_switching = choices & 2 };

	make_native_frames(&sample, input);
	php_place_frames(&reader, &sample);
	require(frames->len <= MAX_STACK_DEPTH);
	for (guint i = 0; i < frames->len; i++) {
		const struct frame *frame = &g_array_index(frames, struct frame, i);

		if (frame->source != FRAME_RUNTIME)
			continue;
		require(frame->site->functions[0].name);
		touch(frame->site->functions[0].name);
		touch(frame->site->functions[0].file);
	}
	function_table_free(reader.functions);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct byte_reader input = { .bytes = bytes, .size = size };
	const struct php_layout *layout =
		php_layout_of(byte_reader_u8(&input) % 2 ? "8.0.1" : "8.5.1");
	struct heap heap = { 0 };

	make_frames(&heap, layout);
	make_functions(&heap, layout);
	for (struct byte_reader list = take_part(&input); byte_reader_left(&list);)
		damage(&heap, &list);
	place(layout, &heap, &input);
	return 0;
}
