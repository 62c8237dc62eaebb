/*
 * The input lists damage to a small heap of LuaJIT's, and then to the registers. Without that
 * start, no garbage would get past the first pointer. It is also taken for an interpreter's code.
 */
#include "tests/fuzz/common/target.h"
#include "user/runtime/luajit/processor.h"
#include "user/runtime/luajit/sites.h"

#define OBJECT_WORDS 32
#define OBJECT_SIZE (OBJECT_WORDS * WORD_SIZE)
#define LEAF_BASE 72
#define CALLER_BASE 32
#define PROTO_TAIL 160

enum object {
	GLOBAL = 1,
	GLOBAL_END,
	THREAD,
	STACK,
	CFRAME,
	CLOSURE,
	PROTO,
	TEXT,
	TABLE,
	NODES,
	TRACES,
	TRACE,
	CONSTANTS,
	OBJECT_COUNT,
};

struct heap {
	uint64_t objects[OBJECT_COUNT][OBJECT_WORDS];
};

static const struct lua_build build = { .running_thread = 264, .trace_base = 272, .traces = 280 };

static uint64_t at(enum object object)
{
	return object * OBJECT_SIZE;
}

static uint64_t value_of(enum object object, enum lua_type type)
{
	return ~(uint64_t)type << LUA_POINTER_BITS | at(object);
}

/* Fields are set by rising address, so that a narrow one overwrites no other. */
static void set(struct heap *heap, enum object object, int32_t offset, uint64_t value)
{
	memcpy((uint8_t *)heap + at(object) + offset, &value, sizeof(value));
}

/* One function calls itself. */
static void make_thread(struct heap *heap)
{
	set(heap, GLOBAL, LUA_GLOBAL_VM_STATE, 1);
	set(heap, GLOBAL, build.running_thread, at(THREAD));
	set(heap, GLOBAL, build.traces, at(TRACES));
	set(heap, THREAD, LUA_OBJECT_TYPE, LUA_THREAD);
	set(heap, THREAD, LUA_THREAD_GLOBAL, at(GLOBAL));
	set(heap, THREAD, LUA_THREAD_BASE, at(STACK) + LEAF_BASE);
	set(heap, THREAD, LUA_THREAD_STACK_END, at(STACK) + OBJECT_SIZE);
	set(heap, THREAD, LUA_THREAD_STACK, at(STACK));
	set(heap, THREAD, LUA_THREAD_GLOBALS, at(TABLE));
	set(heap, THREAD, LUA_THREAD_CFRAME, at(CFRAME));
	set(heap, CFRAME, lua_cframe.thread, at(THREAD));
	set(heap, STACK, CALLER_BASE - 16, value_of(CLOSURE, LUA_FUNCTION));
	set(heap, STACK, CALLER_BASE - 8, LUA_FRAME_GAP + LUA_LINK_PROTECTED_C);
	set(heap, STACK, LEAF_BASE - 16, value_of(CLOSURE, LUA_FUNCTION));
	set(heap, STACK, LEAF_BASE - 8, at(PROTO) + LUA_PROTO_SIZE + LUA_INSTRUCTION_SIZE);
}

/* The function defines itself too, and one string is every name. */
static void make_function(struct heap *heap)
{
	set(heap, CLOSURE, LUA_OBJECT_TYPE, LUA_FUNCTION | 1 << 16);
	set(heap, CLOSURE, LUA_FUNCTION_CODE, at(PROTO) + LUA_PROTO_SIZE);
	set(heap, PROTO, LUA_OBJECT_TYPE, LUA_PROTO);
	set(heap, PROTO, LUA_PROTO_INSTRUCTION_COUNT, 4);
	set(heap, PROTO, LUA_PROTO_CONSTANTS, at(PROTO) + PROTO_TAIL);
	set(heap, PROTO, LUA_PROTO_TOTAL_SIZE, OBJECT_SIZE);
	set(heap, PROTO, LUA_PROTO_CHUNK_NAME, at(TEXT));
	set(heap, PROTO, LUA_PROTO_FIRST_LINE, 7);
	for (int32_t field = LUA_PROTO_LINES; field < LUA_PROTO_SIZE; field += WORD_SIZE)
		set(heap, PROTO, field, at(PROTO) + PROTO_TAIL);
	set(heap, PROTO, LUA_PROTO_SIZE,
	    LUA_FNEW | 3 << 8 | (uint64_t)(LUA_TSETS | 3 << 8 | 1 << 16) << 32);
	set(heap, PROTO, PROTO_TAIL - 16, at(TEXT));
	set(heap, PROTO, PROTO_TAIL - 8, at(PROTO));
	set(heap, PROTO, PROTO_TAIL, 'v' | 9 << 24);
	set(heap, TEXT, LUA_OBJECT_TYPE, LUA_STRING);
	set(heap, TEXT, LUA_STRING_LENGTH, 1);
	set(heap, TEXT, LUA_STRING_TEXT, 'a');
}

static void make_table_and_trace(struct heap *heap)
{
	uint64_t first = LUA_IR_CONSTANT_END - 2;

	set(heap, TABLE, LUA_OBJECT_TYPE, LUA_TABLE);
	set(heap, TABLE, LUA_TABLE_METATABLE, at(TABLE));
	set(heap, TABLE, LUA_TABLE_NODES, at(NODES));
	set(heap, NODES, 0, value_of(CLOSURE, LUA_FUNCTION));
	set(heap, NODES, LUA_NODE_KEY, value_of(TEXT, LUA_STRING));
	set(heap, TRACES, WORD_SIZE, at(TRACE));
	set(heap, TRACE, LUA_OBJECT_TYPE, LUA_TRACE);
	set(heap, TRACE, LUA_TRACE_INSTRUCTIONS, at(CONSTANTS) - first * LUA_IR_SIZE);
	set(heap, TRACE, LUA_TRACE_FIRST_CONSTANT, first);
	set(heap, CONSTANTS, LUA_IR_TYPE, LUA_FUNCTION | LUA_IR_OBJECT << 8);
	set(heap, CONSTANTS, LUA_IR_SIZE, at(CLOSURE));
}

static void damage(uint64_t *word, struct byte_reader *input)
{
	damage_word(word, input, OBJECT_COUNT, OBJECT_SIZE);
}

/* As if the plan had copied from every word that it could be sent to. */
static GByteArray *copy_heap(const struct heap *heap)
{
	GByteArray *output = g_byte_array_new();

	for (size_t address = OBJECT_SIZE; address + LUA_PROTO_SIZE < sizeof(*heap);
	     address += WORD_SIZE)
		add_copy(output, address, (const uint8_t *)heap + address, LUA_PROTO_SIZE);
	return output;
}

/* Returns how many frames have got a name. */
static size_t name_frames(struct process *process, const struct snapshot *snapshot)
{
	struct lua_stack stack = lua_stack_open(&build, snapshot);
	struct lua_sites *sites = lua_sites_new(process);
	struct cursor cursor = cursor_start(process, snapshot);
	struct lua_group group;
	size_t count = 0;

	process_limit_reads(process);
	for (int i = 0; i < 4 && lua_stack_next_group(&stack, &cursor, at(GLOBAL), &group); i++) {
		for (size_t j = 0; j < group.count; j++) {
			const struct inline_chain *site =
				lua_site_of(sites, &stack.copies, &group, j, 1);

			if (!site)
				continue;
			require(site->functions[site->depth - 1].name);
			touch(site->functions[site->depth - 1].name);
			touch(site->functions[site->depth - 1].file);
			count++;
		}
		cursor.was_interrupted = false;
	}
	lua_sites_free(sites);
	lua_stack_clear(&stack);
	return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct byte_reader input = { .bytes = bytes, .size = size };
	struct process *process = mock_target_new();
	struct heap heap = { 0 };
	struct snapshot snapshot = { .stack[0] = { .address = at(CFRAME),
						   .size = OBJECT_SIZE,
						   .bytes = (uint8_t *)heap.objects[CFRAME] } };

	make_thread(&heap);
	make_function(&heap);
	make_table_and_trace(&heap);
	if (byte_reader_u8(&input) % 2)
		set(&heap, GLOBAL, build.trace_base, at(STACK) + LEAF_BASE);
	snapshot.registers[CPU_SP] = at(CFRAME);
	snapshot.registers[lua_registers.base] = at(STACK) + LEAF_BASE;
	snapshot.registers[lua_registers.pc] = at(PROTO) + LUA_PROTO_SIZE + WORD_SIZE;
	for (struct byte_reader list = take_part(&input); byte_reader_left(&list);) {
		enum object object = byte_reader_u8(&list) % OBJECT_COUNT;

		damage(&heap.objects[object][byte_reader_u8(&list) % OBJECT_WORDS], &list);
	}
	for (struct byte_reader list = take_part(&input); byte_reader_left(&list);)
		damage(&snapshot.registers[byte_reader_u8(&list) % REGISTER_COUNT], &list);

	g_autoptr(GByteArray) output = copy_heap(&heap);

	snapshot.probed[PROBE_PLAN] = (struct bytes){ .data = output->data, .size = output->len };
	target_write(process, 0, &heap, sizeof(heap));
	/* The undamaged heap has two frames. */
	require(name_frames(process, &snapshot) == 2 || size > 1);
	process_unref(process);
	lua_learn_offsets(bytes, size, &(struct lua_build){ 0 });
	return 0;
}
