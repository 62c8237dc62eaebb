/*
 * The input has the code and the byte arrays of one optimised function, and then lists damage to
 * the heap around them. Without that start, no garbage would get past the first check of a type.
 */
#include "tests/fuzz/common/target.h"
#include "tests/fuzz/common/v8_library.h"
#include "user/runtime/runtime_set.h"
#include "user/runtime/v8/layout.h"

#define HEAP_START 0x100000
#define OBJECT_WORDS 32
#define CODE_OFFSET 64
#define CODE_ROOM 4096
#define SMALL(value) ((uint64_t)(value) << 32)
#define ONE_BYTE_STRING 8
#define CONS_STRING 9
#define SLICED_STRING 11

enum object {
	STACK,
	FUNCTION,
	SHARED,
	INLINED_SHARED,
	WRAPPER,
	SCOPE,
	SCRIPT,
	SOURCE,
	SLICE,
	TEXT,
	CODE,
	DEOPTIMIZATION,
	LITERALS,
	POSITIONS,
	INLININGS,
	TRANSLATIONS,
	OBJECT_COUNT,
};

/* Each object has a map of its own. */
struct heap {
	uint8_t code[CODE_ROOM];
	uint64_t objects[OBJECT_COUNT][OBJECT_WORDS];
	uint64_t maps[OBJECT_COUNT][2];
};

extern const struct runtime v8_runtime;

static struct engine {
	struct mapped_file file;
	struct v8_layout layout;
} engines[V8_LIBRARY_COUNT];

static uint64_t pointer_to(enum object object)
{
	return HEAP_START + offsetof(struct heap, objects) + object * OBJECT_WORDS * WORD_SIZE + 1;
}

static void set(struct heap *heap, enum object object, size_t offset, uint64_t value)
{
	memcpy((uint8_t *)heap->objects[object] + offset, &value, sizeof(value));
}

static void make(struct heap *heap, enum object object, uint64_t type, const uint64_t *fields,
		 size_t size)
{
	heap->maps[object][1] = type << 32;
	heap->objects[object][0] =
		HEAP_START + offsetof(struct heap, maps) + object * sizeof(*heap->maps) + 1;
	memcpy(&heap->objects[object][1], fields, size);
}

#define MAKE(object, type, ...)                                                                    \
	make(heap, object, type, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

static void make_functions(struct heap *heap, const struct v8_layout *layout)
{
	MAKE(TEXT, ONE_BYTE_STRING, SMALL(8), 0x0a640d630a62610a);
	MAKE(SLICE, SLICED_STRING, SMALL(4), pointer_to(TEXT), SMALL(2));
	MAKE(SOURCE, CONS_STRING, SMALL(12), pointer_to(TEXT), pointer_to(SLICE));
	MAKE(SCRIPT, layout->probe.script_type, pointer_to(SOURCE),
	     pointer_to(SLICE), [7] = SMALL(1));
	MAKE(SCOPE, layout->scope_info_type,
	     SMALL(0x5000) | 0x5000, [3] = pointer_to(TEXT), [5] = pointer_to(TEXT));
	for (enum object shared = SHARED; shared <= INLINED_SHARED; shared++) {
		MAKE(shared, layout->shared_type, pointer_to(CODE));
		set(heap, shared, layout->shared_name, pointer_to(SCOPE));
		set(heap, shared, layout->probe.shared_script, pointer_to(SCRIPT));
		set(heap, shared, layout->probe.shared_literal_id, shared);
	}
	MAKE(FUNCTION, layout->probe.first_function_type, 0);
	set(heap, FUNCTION, layout->probe.function_shared, pointer_to(SHARED));
}

static void make_code(struct heap *heap, const struct v8_layout *layout, struct byte_reader *input)
{
	uint64_t header[] = { pointer_to(TEXT), pointer_to(CODE) };
	uint8_t kind = (uint8_t)layout->sparkplug_kind + byte_reader_u8(input) % 4;
	struct byte_reader code = take_part(input);
	struct byte_reader safepoints = take_part(input);

	memcpy(heap->code + CODE_OFFSET - layout->code_header_size, header, sizeof(header));
	for (size_t i = 0; i < code.size + safepoints.size && CODE_OFFSET + i < CODE_ROOM; i++)
		heap->code[CODE_OFFSET + i] = byte_reader_u8(i < code.size ? &code : &safepoints);
	for (enum object array = POSITIONS; array <= TRANSLATIONS; array++) {
		struct byte_reader part = take_part(input);

		MAKE(array, UINT8_MAX, SMALL(part.size));
		for (size_t i = 2 * WORD_SIZE; i < sizeof(*heap->objects); i++)
			((uint8_t *)heap->objects[array])[i] = byte_reader_u8(&part);
	}
	MAKE(WRAPPER, UINT8_MAX, pointer_to(SHARED));
	MAKE(LITERALS, UINT8_MAX, SMALL(2), pointer_to(SHARED), pointer_to(INLINED_SHARED));
	/* One function is inlined, and there are two exits, in the last two bytes of the code. */
	MAKE(DEOPTIMIZATION, UINT8_MAX, SMALL(OBJECT_WORDS - 2), pointer_to(TRANSLATIONS),
	     SMALL(1), [11] = SMALL(2), [15] = SMALL(code.size - 2), [17] = SMALL(11),
	     SMALL(code.size - 1));

	uint64_t *elements = &heap->objects[DEOPTIMIZATION][2];

	elements[layout->literals_index] = pointer_to(LITERALS);
	elements[layout->shared_index] = pointer_to(layout->shared_is_wrapped ? WRAPPER : SHARED);
	elements[layout->inlinings_index] = pointer_to(INLININGS);
	MAKE(CODE, layout->code_type, 0);
	set(heap, CODE, layout->code_deoptimization_data, pointer_to(DEOPTIMIZATION));
	set(heap, CODE, layout->code_deoptimization_data + WORD_SIZE, pointer_to(POSITIONS));
	set(heap, CODE, layout->code_start, HEAP_START + CODE_OFFSET);
	set(heap, CODE, layout->code_flags, kind);
	set(heap, CODE, layout->code_size, code.size);
}

static void damage(struct heap *heap, struct byte_reader *input)
{
	enum object object = byte_reader_u8(input) % OBJECT_COUNT;
	uint64_t *word = &heap->objects[object][byte_reader_u8(input) % OBJECT_WORDS];
	uint8_t kind = byte_reader_u8(input) % 6;
	uint64_t value = byte_reader_unsigned(input, kind == 0 ? 8 : kind == 1 ? 4 : 1);

	if (kind == 0)
		*word = value;
	else if (kind <= 2)
		*word = SMALL(value);
	else if (kind <= 4) /* a pointer, or the forwarding address of a moved object */
		*word = pointer_to(value % OBJECT_COUNT) - (kind == 4);
	else
		heap->maps[object][1] = value << 32;
}

/* The stack has two frames of the function, at words 8 and 16. */
static struct snapshot make_stack(struct heap *heap, struct byte_reader *input)
{
	uint64_t base = pointer_to(STACK) - 1;
	uint64_t *stack = heap->objects[STACK];
	struct snapshot snapshot = {
		.registers = { [CPU_SP] = base, [CPU_FP] = base + 8 * WORD_SIZE },
		.stack = { { base, sizeof(*heap->objects), (const uint8_t *)stack, NULL } },
		.code = { HEAP_START, CODE_ROOM / 16, heap->code, NULL },
	};

	snapshot.registers[CPU_PC] = HEAP_START + CODE_OFFSET + byte_reader_u8(input);
	for (size_t frame = 8; frame <= 16; frame += 8) {
		stack[frame - 2] = pointer_to(FUNCTION);
		stack[frame - 1] = pointer_to(SCOPE);
		stack[frame] = base + (frame + 8) * WORD_SIZE;
		stack[frame + 1] = HEAP_START + CODE_OFFSET + byte_reader_u8(input);
	}
	return snapshot;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct byte_reader input = { .bytes = bytes, .size = size };
	size_t number = byte_reader_u8(&input) % V8_LIBRARY_COUNT;
	struct engine *engine = &engines[number];

	if (!engine->file.elf) {
		engine->file.elf = v8_library_new(number);
		require(engine->file.elf && !v8_layout_read(engine->file.elf, &engine->layout));
	}

	struct heap heap = { 0 };
	struct snapshot snapshot = make_stack(&heap, &input);
	uint64_t fp = snapshot.registers[CPU_FP];
	const struct v8_frame probed[] = { { 0, pointer_to(SHARED), 1, SHARED },
					   { fp, pointer_to(SHARED), 1, SHARED },
					   { fp + 8 * WORD_SIZE, pointer_to(SHARED), 1, SHARED } };
	struct process *process = mock_target_new();
	struct unwinder *unwinder = unwinder_new();

	if (!file_runtime_get(&engine->file))
		file_runtime_set(&engine->file, &v8_runtime);

	void *v8 = v8_runtime.attach(process, &(struct mapping){ .file = &engine->file },
				     file_runtime_get(&engine->file)->loaded);

	snapshot.probed[PROBE_V8].data = probed;
	snapshot.probed[PROBE_V8].size =
		byte_reader_u8(&input) % (G_N_ELEMENTS(probed) + 1) * sizeof(*probed);
	make_functions(&heap, &engine->layout);
	make_code(&heap, &engine->layout, &input);
	target_map_code(process, HEAP_START, HEAP_START + CODE_ROOM);
	/* The first damage comes before anything is cached, and the second after. */
	for (int pass = 0; pass < 2; pass++) {
		for (struct byte_reader list = take_part(&input); byte_reader_left(&list);)
			damage(&heap, &list);
		target_write(process, HEAP_START, &heap, sizeof(heap));
		snapshot.moment.time = clock_now(CLOCK_MONOTONIC);
		v8_runtime.begin_sample(v8, &snapshot);
		process_limit_reads(process);
		target_unwind(unwinder, process, &snapshot,
			      (struct stepper){ v8_runtime.step, v8 });
	}
	v8_runtime.detach(v8);
	unwinder_free(unwinder);
	process_unref(process);
	return 0;
}
