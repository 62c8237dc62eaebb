/*
 * The input is code for a function, and lists damage to a small emulator's memory. Without that
 * start, no garbage would get past the first check of a pointer.
 */
#include "tests/fuzz/common/target.h"
#include "user/runtime/erlang/reads.h"
#include "user/runtime/erlang/stack.h"

#define OBJECT_WORDS 64
#define OBJECT_SIZE (OBJECT_WORDS * WORD_SIZE)
#define FIRST_RELEASE 25
#define RELEASE_COUNT 5
#define ATOM 0xb
#define STACK_WORDS 6

enum object {
	ZEROS = 1,
	ATOMS,
	ATOM_ENTRY,
	TEXT,
	FILE_NAME,
	RANGES,
	LIST,
	SHARED_SYMBOLS,
	GLUE_SYMBOLS,
	PROCESS,
	STACK,
	SHARED,
	GLUE,
	HEADER,
	FUNCTION,
	LINES,
	OBJECT_COUNT,
};

struct memory {
	uint64_t objects[OBJECT_COUNT][OBJECT_WORDS];
};

static uint64_t at(enum object object, size_t words)
{
	return object * OBJECT_SIZE + words * WORD_SIZE;
}

static void set(struct memory *memory, enum object object, size_t offset, uint64_t value)
{
	memcpy((uint8_t *)memory->objects[object] + offset, &value, sizeof(value));
}

#define MAKE(object, ...)                                                                          \
	memcpy(memory->objects[object], (uint64_t[]){ __VA_ARGS__ },                               \
	       sizeof((uint64_t[]){ __VA_ARGS__ }))

static void list_stub(struct memory *memory, enum object symbols, enum object code,
		      const char *block, const char *stub)
{
	char *bytes = (char *)memory->objects[symbols];
	size_t range = 32 + strlen(block) + 1;

	MAKE(symbols, 1, at(code, 0), 1 | OBJECT_SIZE << 32);
	g_strlcpy(bytes + 26, block, OBJECT_SIZE / 2);
	set(memory, symbols, range + 4, OBJECT_SIZE);
	g_strlcpy(bytes + range + 14, stub, OBJECT_SIZE / 2);
}

/* One atom is every name. */
static void make_module(struct memory *memory, const struct erlang_layout *layout)
{
	static const char name[] = "Elixir.A";

	MAKE(ATOMS, at(ATOMS, 1), at(ATOM_ENTRY, 0));
	set(memory, ATOMS, ATOM_SEGMENTS, at(ATOMS, 0));
	MAKE(ATOM_ENTRY, 0, 0, 0, strlen(name), at(TEXT, layout->atoms_are_binaries ? 0 : 2));
	memcpy(&memory->objects[TEXT][2], name, sizeof(name));
	MAKE(FILE_NAME, 'a' << 4 | 0xf, 0x3b);
	MAKE(RANGES, at(RANGES, 2), 1, at(HEADER, 0), at(OBJECT_COUNT, 0));
	MAKE(HEADER, 1);
	set(memory, HEADER, HEADER_LINES, at(LINES, 0));
	set(memory, HEADER, layout->header_md5, at(LINES, 0));
	set(memory, HEADER, layout->header_functions, at(FUNCTION, 0));
	set(memory, HEADER, layout->header_functions + WORD_SIZE, at(LINES, 0));
	MAKE(FUNCTION, 0, 0, ATOM, ATOM, 1);
	MAKE(LINES, at(LINES, 7), 4, at(LINES, 6), at(LINES, 5), at(LINES, 6), at(FUNCTION, 0), 7,
	     at(FILE_NAME, 0) + 1);
}

static void make_process(struct memory *memory, const struct erlang_layout *layout)
{
	MAKE(LIST, 0, at(LIST, 4), at(SHARED_SYMBOLS, 0), OBJECT_SIZE, 0, 0, at(GLUE_SYMBOLS, 0),
	     OBJECT_SIZE, at(LIST, 0));
	list_stub(memory, SHARED_SYMBOLS, SHARED, "global", "global::call_nif_shared");
	list_stub(memory, GLUE_SYMBOLS, GLUE, "erts_beamasm", "erts_beamasm:normal_exit/0");
	set(memory, PROCESS, PROCESS_STACK_TOP, at(STACK, 0));
	set(memory, PROCESS, layout->process_heap, at(STACK, 0));
	set(memory, PROCESS, layout->process_heap_end, at(STACK, STACK_WORDS));
	set(memory, PROCESS, layout->process_mfa, at(FUNCTION, 2));
	MAKE(STACK, at(SHARED, 1), at(FUNCTION, 8), ATOM, at(FUNCTION, 9), at(HEADER, 1),
	     at(GLUE, 1));
}

static void damage(struct memory *memory, struct byte_reader *input)
{
	enum object object = byte_reader_u8(input) % OBJECT_COUNT;
	uint64_t *word = &memory->objects[object][byte_reader_u8(input) % OBJECT_WORDS];
	uint8_t kind = byte_reader_u8(input) % 3;
	uint64_t value = byte_reader_unsigned(input, kind ? 1 : WORD_SIZE);

	if (kind == 0)
		*word = value;
	else if (kind == 1)
		*word = at(value % OBJECT_COUNT, value / OBJECT_COUNT);
	else
		*word ^= UINT64_C(1) << value % 64;
}

static void add_note(GByteArray *output, enum erlang_note note, uint64_t value)
{
	add_copy(output, NOTE_ADDRESS(plan_note_key(ERLANG_NAME, note)), &value, sizeof(value));
}

static bool step_frame(void *erlang, struct unwinder *unwinder, struct cursor *cursor,
		       struct frame *frame, enum step *step)
{
	if (!erlang_step(erlang, unwinder, cursor, frame, step))
		*step = STEP_FAILED;
	return true;
}

/* Returns how many frames there are. */
static guint unwind(struct erlang *erlang, const struct memory *memory, uint8_t choices)
{
	g_autoptr(GByteArray) output = g_byte_array_new();
	struct unwinder *unwinder = unwinder_new();
	struct snapshot snapshot = {
		.registers = { [CPU_PC] = at(SHARED, choices),
			       [CPU_SP] = at(STACK, 0) * !(choices & 1),
			       [CPU_FP] = at(STACK, 1) },
	};

	add_note(output, NOTE_PROCESS, at(PROCESS, 0));
	add_note(output, NOTE_STACK, at(STACK, 0));
	add_note(output, NOTE_EPOCH, choices & 2);
	for (size_t word = 0; word < sizeof(*memory) / WORD_SIZE; word++)
		add_copy(output, word * WORD_SIZE, (const uint8_t *)memory + word * WORD_SIZE,
			 OBJECT_SIZE - word % OBJECT_WORDS * WORD_SIZE);
	snapshot.probed[PROBE_PLAN] = (struct bytes){ .data = output->data, .size = output->len };
	target_write(erlang->emulator.process, 0, memory, sizeof(*memory));
	process_limit_reads(erlang->emulator.process);
	target_unwind(unwinder, erlang->emulator.process, &snapshot,
		      (struct stepper){ .step = step_frame, .context = erlang });

	guint count = unwinder_frames(unwinder)->len;

	unwinder_free(unwinder);
	beam_cache_trim(&erlang->modules);
	return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct byte_reader input = { .bytes = bytes, .size = size };
	struct memory memory = { 0 };
	struct erlang erlang = {
		.emulator = {
			.process = mock_target_new(),
			.layout = erlang_layout_of(FIRST_RELEASE + byte_reader_u8(&input) % RELEASE_COUNT),
			.variables = { [ERLANG_ATOMS] = at(ATOMS, 0), [ERLANG_CODE_INDEX] = at(ZEROS, 0), [ERLANG_DEBUGGER_LIST] = at(LIST, 6), [ERLANG_FRAME_LAYOUT] = at(ZEROS, 1), [ERLANG_PURGER] = at(ZEROS, 2), [ERLANG_RANGES] = at(RANGES, 0) },
		},
		.natives = function_table_new(),
	};
	struct byte_reader code = take_part(&input);

	beam_cache_init(&erlang.modules);
	target_map_code(erlang.emulator.process, at(SHARED, 0), at(OBJECT_COUNT, 0));
	make_module(&memory, erlang.emulator.layout);
	make_process(&memory, erlang.emulator.layout);
	/* The intact memory must lead all the way, or the damage would test little. */
	if (!code.size) {
		require(unwind(&erlang, &memory, 0) == 4);
	} else {
		g_array_unref(erlang_operands_in((struct bytes){ code.bytes, code.size }, 0,
						 OPERAND_VARIABLE));
		memcpy((uint8_t *)memory.objects[FUNCTION] + FUNCTION_BODY, code.bytes,
		       MIN(code.size, OBJECT_SIZE - FUNCTION_BODY));
	}
	/* The first damage comes before anything is cached, and the second after. */
	for (int pass = 0; pass < 2; pass++) {
		for (struct byte_reader list = take_part(&input); byte_reader_left(&list);)
			damage(&memory, &list);
		unwind(&erlang, &memory, byte_reader_u8(&input));
	}
	beam_cache_clear(&erlang.modules);
	erlang_stubs_clear(&erlang.stubs);
	function_table_free(erlang.natives);
	process_unref(erlang.emulator.process);
	return 0;
}
