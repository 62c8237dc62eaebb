/*
 * The input lists damage to a small heap of Ruby's, and a native stack to join with its frames.
 * Without that start, no garbage would get past the first check of a type.
 */
#include "tests/fuzz/common/target.h"
#include "user/runtime/ruby/stack.h"

#define OBJECT_WORDS 48
#define OBJECT_SIZE (OBJECT_WORDS * WORD_SIZE)
#define CODE_WORDS 600
#define PLUS_ID '+'
#define MAX_NATIVE_FRAMES 16

enum object {
	CONTEXT = 1,
	STACK,
	BLOCK_ENVIRONMENT,
	ENVIRONMENT,
	C_ENVIRONMENT,
	METHOD,
	DEFINITION,
	CLASS,
	ISEQ,
	BODY,
	ENTRIES,
	RANKS,
	TEXT,
	CHARACTERS,
	SYMBOLS,
	ID_BLOCK,
	THREAD,
	OBJECT_COUNT,
};

struct heap {
	uint64_t objects[OBJECT_COUNT][OBJECT_WORDS];
};

static const char *const versions[] = { "3.1.0", "3.2.0", "3.3.0", "3.4.0", "4.0.0" };

static uint64_t at(enum object object)
{
	return object * OBJECT_SIZE;
}

static void set(struct heap *heap, enum object object, size_t offset, uint64_t value)
{
	memcpy((uint8_t *)heap->objects[object] + offset, &value, sizeof(value));
}

#define MAKE(object, ...)                                                                          \
	memcpy(heap->objects[object], (uint64_t[]){ __VA_ARGS__ },                                 \
	       sizeof((uint64_t[]){ __VA_ARGS__ }))

static void make_frames(struct heap *heap, const struct ruby_layout *layout)
{
	const enum object environments[] = { C_ENVIRONMENT, BLOCK_ENVIRONMENT, C_ENVIRONMENT,
					     C_ENVIRONMENT, ENVIRONMENT };

	MAKE(CONTEXT, at(STACK), G_N_ELEMENTS(environments) * layout->frame_size / WORD_SIZE,
	     at(STACK), 1);
	set(heap, CONTEXT, layout->context_thread, at(THREAD));
	set(heap, THREAD, layout->thread_context, at(CONTEXT));
	for (size_t i = 0; i < G_N_ELEMENTS(environments); i++) {
		size_t frame = i * layout->frame_size;

		set(heap, STACK, frame + CONTROL_PC, (i + 1) * WORD_SIZE);
		set(heap, STACK, frame + CONTROL_ISEQ, at(ISEQ));
		set(heap, STACK, frame + CONTROL_ENVIRONMENT,
		    at(environments[i]) + ENVIRONMENT_FLAGS);
	}
	MAKE(BLOCK_ENVIRONMENT, 0, at(ENVIRONMENT) + ENVIRONMENT_FLAGS + 1,
	     MAGIC_BLOCK | FLAG_FINISH);
	MAKE(ENVIRONMENT, at(METHOD), 0, MAGIC_METHOD | FLAG_LOCAL | FLAG_FINISH);
	MAKE(C_ENVIRONMENT, at(METHOD), 0, MAGIC_C_METHOD | FLAG_LOCAL | FLAG_NATIVE);
}

/* One string is every name. */
static void make_method(struct heap *heap, const struct ruby_layout *layout)
{
	const struct ruby_way *way = &layout->class_name;

	MAKE(METHOD, TYPE_METHOD_ENTRY, 0, at(DEFINITION), 0, at(CLASS));
	set(heap, DEFINITION, DEFINITION_ID, PLUS_ID);
	MAKE(CLASS, TYPE_CLASS);
	for (size_t i = 0; i < way->length; i++)
		set(heap, CLASS, way->offsets[i], at(i + 1 < way->length ? CLASS : TEXT));
	MAKE(TEXT, TYPE_STRING | STRING_IS_ON_HEAP, 0, 1, at(CHARACTERS));
	MAKE(CHARACTERS, PLUS_ID);
	MAKE(SYMBOLS, TYPE_ARRAY, at(SYMBOLS), 1, at(ID_BLOCK), at(SYMBOLS) + 3 * WORD_SIZE);
	MAKE(ID_BLOCK, TYPE_ARRAY, at(TEXT), 2 * PLUS_ID + 1, 0,
	     at(ID_BLOCK) + WORD_SIZE - 2 * WORD_SIZE * PLUS_ID);
	MAKE(ISEQ, TYPE_ISEQ, 0, at(BODY));
	set(heap, BODY, BODY_CODE_WORDS, CODE_WORDS);
	set(heap, BODY, BODY_LOCATION + LOCATION_PATH, at(TEXT));
	set(heap, BODY, BODY_LOCATION + LOCATION_LABEL, at(TEXT));
	set(heap, BODY, BODY_LOCATION + layout->location_entries, at(ENTRIES));
	set(heap, BODY, BODY_LOCATION + layout->location_entry_count, 2);
	set(heap, BODY, BODY_LOCATION + layout->location_ranks, at(RANKS));
	MAKE(ENTRIES, 7);
	/* Each of the first 54 offsets has the rank 1. */
	for (size_t i = 0; i < 6; i++)
		heap->objects[RANKS][i] = 0x0102040810204081;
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

	for (size_t address = 0; address < sizeof(*heap); address += WORD_SIZE)
		add_copy(output, address, (const uint8_t *)heap + address,
			 OBJECT_SIZE - address % OBJECT_SIZE);
	return output;
}

/* The loop is at 0 in Ruby's file, and its core at 1. */
static GArray *make_native_frames(struct mapping *mapping, struct byte_reader list)
{
	GArray *frames = g_array_new(FALSE, FALSE, sizeof(struct frame));

	do {
		uint8_t kind = byte_reader_u8(&list) % 4;
		struct frame frame = { .source = kind == 3 ? FRAME_UNNAMED : FRAME_UNREADABLE,
				       .mapping = kind == 3 ? NULL : mapping,
				       .file_address = kind,
				       .sp = frames->len };

		g_array_append_val(frames, frame);
	} while (byte_reader_left(&list) && frames->len < MAX_NATIVE_FRAMES);
	return frames;
}

static void join(struct ruby *ruby, const struct heap *heap, struct byte_reader *input)
{
	g_autoptr(GByteArray) output = copy_heap(heap);
	struct mapping mapping = { .file = (struct mapped_file *)ruby->file };
	g_autoptr(GArray) frames = make_native_frames(&mapping, take_part(input));
	uint8_t choices = byte_reader_u8(input);
	struct snapshot snapshot = { .futex = choices & 1 };

	snapshot.probed[PROBE_PLAN] = (struct bytes){ .data = output->data, .size = output->len };
	ruby->copies = copies_open(&snapshot);
	process_limit_reads(ruby->heap.process);
	ruby_stack_join(ruby, &snapshot, frames, choices & 2 ? TRUNCATED_TOO_DEEP : CAUSE_NONE);
	require(frames->len <= MAX_STACK_DEPTH);
	for (guint i = 0; i < frames->len; i++) {
		const struct frame *frame = &g_array_index(frames, struct frame, i);

		if (frame->source == FRAME_RUNTIME) {
			require(frame->site->tier && frame->site->functions[0].name);
			touch(frame->site->functions[0].name);
			touch(frame->site->functions[0].file);
		}
	}
	copies_clear(&ruby->copies);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static const struct mapped_file file;
	struct byte_reader input = { .bytes = bytes, .size = size };
	struct heap heap = { 0 };
	struct ruby ruby = {
		.engine = { .loop = { 1, { { 0, 1 } } },
			    .core = { 1, { { 1, 1 } } },
			    .symbol_tables = { at(SYMBOLS) + WORD_SIZE },
			    .symbol_table_count = 1 },
		.file = &file,
		.heap = { mock_target_new(), &ruby.engine, 0, &ruby.symbols, &ruby.copies },
		.functions = function_table_new(),
		.context = at(CONTEXT),
	};

	ruby.engine.layout =
		ruby_layout_find(versions[byte_reader_u8(&input) % G_N_ELEMENTS(versions)]);
	ruby.jit = byte_reader_u8(&input) % (RUBY_ZJIT + 1);
	ruby_symbols_init(&ruby.symbols);
	make_frames(&heap, ruby.engine.layout);
	make_method(&heap, ruby.engine.layout);
	/* The first damage comes before anything is cached, and the second after. */
	for (int pass = 0; pass < 2; pass++) {
		for (struct byte_reader list = take_part(&input); byte_reader_left(&list);)
			damage(&heap, &list);
		target_write(ruby.heap.process, 0, &heap, sizeof(heap));
		join(&ruby, &heap, &input);
	}
	ruby_symbols_clear(&ruby.symbols);
	function_table_free(ruby.functions);
	process_unref(ruby.heap.process);
	return 0;
}
