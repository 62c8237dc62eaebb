/*
 * Wherever code can deoptimise, a translation lists the frames to rebuild, inlined ones included.
 * Those places are the landmarks. Maglev emits an inlined function in one piece, so what lies
 * between two landmarks of the same call belongs to that call. The numbers are V8 13.6's.
 */
#include "user/runtime/v8/maglev.h"

#include "resolve/base/byte_reader.h"
#include "user/runtime/v8/processor.h"
#include "user/runtime/v8/shapes.h"

#define MAX_EXITS 8192
#define MAX_RECORDS 16384
#define MAX_DETOUR_DEPTH 4
#define MAX_LOOKAHEAD 64

/* These index deoptimisation data. An exit has a bytecode offset, a translation and a pc. */
#define TRANSLATIONS_INDEX 0
#define EAGER_COUNT_INDEX 10
#define LAZY_COUNT_INDEX 11
#define FIRST_EXIT_INDEX 12
#define WORDS_PER_EXIT 3

enum landmark_kind {
	LANDMARK_PLAIN,
	LANDMARK_CHECK, /* resumes at its bytecode or an earlier one */
	LANDMARK_CALL,
};

struct landmark {
	uint64_t offset;
	uint32_t call;
	uint32_t bytecode : 30; /* its offset + 1 */
	uint32_t kind : 2;
};

/* A slow path, which is emitted after the function's body and jumps back into it. */
struct detour {
	uint64_t start;
	uint32_t end;
	uint32_t origin;
};

struct loop {
	uint64_t head;
	uint64_t jump_back;
};

struct inlining_map {
	GArray *calls;
	GArray *landmarks;
	GArray *detours;
	bool has_unplaced_function;
};

struct survey {
	struct inlining_map *map;
	struct translations translations;
	GArray *exits; /* landmarks */
	GArray *loops;
};

void inlining_map_free(struct inlining_map *map)
{
	g_array_unref(map->calls);
	g_array_unref(map->landmarks);
	g_array_unref(map->detours);
	g_free(map);
}

size_t inlining_map_size(const struct inlining_map *map)
{
	return map->calls->len * sizeof(struct inlined_call) +
	       map->landmarks->len * sizeof(struct landmark) +
	       map->detours->len * sizeof(struct detour);
}

static uint32_t integer_element(const struct v8_heap *heap, uint64_t array, uint64_t index)
{
	return (uint32_t)small_integer(heap_element(heap, array, index));
}

static bool read_exits(struct survey *survey, const struct v8_heap *heap, uint64_t data)
{
	uint64_t count = (uint64_t)integer_element(heap, data, EAGER_COUNT_INDEX) +
			 integer_element(heap, data, LAZY_COUNT_INDEX);

	if (!count || count > MAX_EXITS)
		return false;

	g_autofree uint64_t *words = g_new(uint64_t, count * WORDS_PER_EXIT);

	if (!heap_elements(heap, data, FIRST_EXIT_INDEX, count * WORDS_PER_EXIT, words))
		return false;
	for (size_t i = 0; i < count; i++) {
		const uint64_t *entry = &words[i * WORDS_PER_EXIT];
		struct resume_point point = { 0 };

		if (!translation_read(&survey->translations, (uint32_t)small_integer(entry[1]),
				      &point))
			return false;

		struct landmark exit = { .offset = (uint32_t)small_integer(entry[2]),
					 .call = point.call,
					 .bytecode = point.bytecode };

		g_array_append_val(survey->exits, exit);
	}
	return true;
}

static void add_landmark(struct inlining_map *map, uint64_t offset, uint32_t call)
{
	struct landmark landmark = { .offset = offset, .call = call };

	g_array_append_val(map->landmarks, landmark);
}

static void add_exit(struct inlining_map *map, uint64_t offset, struct landmark exit,
		     enum landmark_kind kind)
{
	exit.offset = offset;
	exit.kind = kind;
	g_array_append_val(map->landmarks, exit);
}

/* Each call that can deoptimise has a safepoint, which gives its return address and its exit. */
static bool mark_calls(struct survey *survey, const struct v8_heap *heap,
		       const struct v8_code *code)
{
	struct {
		uint32_t stack_slots, count, widths, tagged_slots;
	} header;
	uint64_t address = code->start + code->size;

	if (!process_read(heap->process, address, &header, sizeof(header)) ||
	    header.count > MAX_RECORDS)
		return false;
	if (!(header.widths & 1))
		return true;

	size_t register_width = header.widths >> 1 & 7;
	size_t pc_width = header.widths >> 4 & 7;
	size_t exit_width = header.widths >> 7 & 7;
	size_t size = header.count * (2 * pc_width + exit_width + 1 + register_width);
	g_autofree uint8_t *bytes = g_malloc(size + 1);
	struct byte_reader reader = { .bytes = bytes, .size = size };

	if (!pc_width || !exit_width ||
	    !process_read(heap->process, address + sizeof(header), bytes, size))
		return false;
	while (byte_reader_left(&reader)) {
		uint64_t pc = byte_reader_unsigned(&reader, pc_width);
		uint64_t exit = byte_reader_unsigned(&reader, exit_width);

		byte_reader_take(&reader, pc_width + 1 + register_width);
		if (exit > survey->exits->len || pc - 1 >= code->size)
			return false;
		if (exit)
			add_exit(survey->map, pc - 1,
				 g_array_index(survey->exits, struct landmark, exit - 1),
				 LANDMARK_CALL);
	}
	return true;
}

/* A switch has its table of addresses right after its jump. */
static uint64_t skip_jump_table(const struct v8_code *code, const uint8_t *bytes, uint64_t offset)
{
	struct byte_reader reader = { .bytes = bytes, .size = code->size };

	byte_reader_seek(&reader, (offset + TAGGED_WORD - 1) & ~(TAGGED_WORD - 1));
	while (byte_reader_u64(&reader) - code->start < code->size)
		offset = reader.position;
	return offset;
}

static bool is_trap(const uint8_t *bytes, size_t size)
{
	struct shape shape;

	return shape_decode(bytes, size, &shape) && shape.kind == SHAPE_TRAP;
}

/* Finds the checks, which branch to an exit; the returns, the detours and the loops. */
static bool sweep(struct survey *survey, const struct v8_code *code, const uint8_t *bytes)
{
	uint64_t end = g_array_index(survey->exits, struct landmark, 0).offset;
	struct inlining_map *map = survey->map;
	uint64_t block = 0;

	for (uint64_t offset = 0; offset < end;) {
		struct shape shape;

		if (end > code->size || map->landmarks->len > MAX_RECORDS ||
		    !shape_decode(bytes + offset, code->size - offset, &shape))
			return false;
		offset += shape.length;

		bool is_jump = shape.kind == SHAPE_JUMP || shape.kind == SHAPE_INDIRECT_JUMP;
		bool is_direct = shape.kind == SHAPE_JUMP || shape.kind == SHAPE_BRANCH;
		uint64_t target = offset + (uint64_t)shape.distance;
		const struct landmark *exit =
			is_direct ? last_in_array_at_or_below(survey->exits, target) : NULL;

		if (exit && exit->offset == target) {
			add_exit(map, offset - shape.length, *exit, LANDMARK_CHECK);
		} else if (shape.kind == SHAPE_RETURN) {
			add_landmark(map, offset - shape.length, 0);
		} else if (is_jump && !is_direct) {
			offset = skip_jump_table(code, bytes, offset);
		} else if (is_jump && target - 1 < block && offset < end &&
			   is_trap(bytes + offset, code->size - offset)) {
			struct detour detour = { .start = block,
						 .end = (uint32_t)offset,
						 .origin = (uint32_t)target - 1 };

			g_array_append_val(map->detours, detour);
		} else if (is_jump && target < offset && !map->detours->len) {
			struct loop loop = { .head = target, .jump_back = offset - shape.length };

			g_array_append_val(survey->loops, loop);
		}
		/* A trap ends each detour. The first one starts where the body ends. */
		if (map->detours->len ? shape.kind == SHAPE_TRAP
				      : is_jump || shape.kind == SHAPE_RETURN)
			block = offset;
	}
	return map->detours->len + survey->loops->len <= MAX_RECORDS;
}

static uint64_t place_in_body(const struct inlining_map *map, uint64_t offset)
{
	for (int depth = 0; depth < MAX_DETOUR_DEPTH; depth++) {
		const struct detour *detour = last_in_array_at_or_below(map->detours, offset);

		if (!detour || offset >= detour->end)
			break;
		offset = detour->origin;
	}
	return offset;
}

/* A loop ends with a check for interrupts, which tells whose loop it is. */
static void mark_loops(struct inlining_map *map, GArray *loops)
{
	g_autoptr(GArray) known = g_array_copy(map->landmarks);

	for (guint i = 0; i < loops->len; i++) {
		struct loop loop = g_array_index(loops, struct loop, i);
		const struct landmark *outside = last_in_array_at_or_below(known, loop.head);
		const struct landmark *last = last_in_array_at_or_below(known, loop.jump_back);

		if (outside < last && outside[1].call == last->call) {
			add_landmark(map, loop.head, last->call);
			add_landmark(map, loop.jump_back, last->call);
		}
	}
	g_array_sort(map->landmarks, compare_leading_u64);
}

/* The first literals are the inlined functions. One with no check, call or loop has no landmark. */
static bool has_unplaced_function(const struct inlining_map *map, uint32_t inlined_count)
{
	g_autoptr(GHashTable) placed = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < map->calls->len; i++) {
		const struct inlined_call *call =
			&g_array_index(map->calls, struct inlined_call, i);

		if (call->depth && call->literal < inlined_count)
			g_hash_table_add(placed, GUINT_TO_POINTER(call->literal));
	}
	return g_hash_table_size(placed) < inlined_count;
}

static bool fill_map(struct inlining_map *map, const struct v8_heap *heap,
		     const struct v8_code *code, uint64_t data)
{
	g_autoptr(GBytes) translations =
		heap_bytes(heap, heap_element(heap, data, TRANSLATIONS_INDEX));
	g_autoptr(GArray) exits = g_array_new(FALSE, FALSE, sizeof(struct landmark));
	g_autoptr(GArray) loops = g_array_new(FALSE, FALSE, sizeof(struct loop));
	g_autofree uint8_t *bytes =
		code->size <= v8_conventions.max_maglev_size ? g_malloc(code->size) : NULL;
	struct survey survey = {
		.map = map, .translations.calls = map->calls, .exits = exits, .loops = loops
	};

	if (!translations || !bytes || !process_read(heap->process, code->start, bytes, code->size))
		return false;
	survey.translations.all.bytes =
		g_bytes_get_data(translations, &survey.translations.all.size);
	add_landmark(map, 0, 0);
	if (!read_exits(&survey, heap, data) || !mark_calls(&survey, heap, code) ||
	    !sweep(&survey, code, bytes))
		return false;
	for (guint i = 0; i < map->landmarks->len; i++) {
		struct landmark *landmark = &g_array_index(map->landmarks, struct landmark, i);

		landmark->offset = place_in_body(map, landmark->offset);
	}
	g_array_sort(map->landmarks, compare_leading_u64);
	mark_loops(map, loops);
	map->has_unplaced_function =
		has_unplaced_function(map, integer_element(heap, data, INLINED_COUNT_INDEX));
	return true;
}

struct inlining_map *inlining_map_read(const struct v8_heap *heap, const struct v8_code *code,
				       uint64_t data)
{
	g_autoptr(inlining_map) map = g_new0(struct inlining_map, 1);

	map->calls = g_array_new(FALSE, FALSE, sizeof(struct inlined_call));
	map->landmarks = g_array_new(FALSE, FALSE, sizeof(struct landmark));
	map->detours = g_array_new(FALSE, FALSE, sizeof(struct detour));
	return fill_map(map, heap, code, data) ? g_steal_pointer(&map) : NULL;
}

/*
 * Code is in the order of its bytecode. Checks share a place to resume at until something has had
 * an effect, so the pc is short of the second such place after it, and no further than the next
 * call.
 */
static struct bytecode_range bytecodes_from(const struct inlining_map *map,
					    const struct landmark *before, uint64_t offset)
{
	const struct landmark *end =
		&g_array_index(map->landmarks, struct landmark, map->landmarks->len);
	struct bytecode_range range = { .first = before->bytecode };
	const struct landmark *check = NULL;

	if (before->kind == LANDMARK_CALL && before->offset == offset)
		return (struct bytecode_range){ .first = range.first, .end = range.first + 1 };
	if (before->kind == LANDMARK_PLAIN && before->offset)
		return range;
	for (const struct landmark *next = before + 1; next < end && next - before <= MAX_LOOKAHEAD;
	     next++) {
		if (next->call != before->call || next->kind == LANDMARK_PLAIN ||
		    next->bytecode < (check ? check : before)->bytecode)
			break;
		if (next->kind == LANDMARK_CALL || (check && next->bytecode > check->bytecode)) {
			range.end = next->bytecode + (next->kind == LANDMARK_CALL);
			break;
		}
		check = next;
	}
	return range;
}

/* What is known of a caller's bytecode is where it made the inlined call. */
static void list_calls(const struct inlined_call *calls, const struct inlined_call *call,
		       struct inlining_chain *chain)
{
	for (size_t i = chain->depth; i-- > 0; call = &calls[call->caller]) {
		chain->literals[i] = call->literal;
		if (i)
			chain->bytecodes[i - 1] =
				(struct bytecode_range){ .first = call->bytecode,
							 .end = call->bytecode + 1 };
	}
}

struct inlining_chain inlining_map_chain(const struct inlining_map *map, uint64_t code_offset)
{
	struct inlining_chain chain = { .is_open = true };

	if (!map)
		return chain;

	uint64_t offset = place_in_body(map, code_offset);
	const struct landmark *before = last_in_array_at_or_below(map->landmarks, offset);
	const struct landmark *after = before + (before->offset < offset);
	const struct inlined_call *calls = (const struct inlined_call *)map->calls->data;

	if (after == &g_array_index(map->landmarks, struct landmark, map->landmarks->len))
		return chain;

	const struct inlined_call *call = &calls[before->call];
	const struct inlined_call *other = &calls[after->call];

	/* Between two different calls, only what they have in common is certain. */
	chain.is_open = call != other || (map->has_unplaced_function && before != after);
	while (call != other && (call->depth || other->depth)) {
		if (call->depth > other->depth)
			call = &calls[call->caller];
		else
			other = &calls[other->caller];
	}
	chain.depth = call == other ? call->depth + 1 : 0;
	list_calls(calls, call, &chain);
	if (!chain.is_open)
		chain.bytecodes[chain.depth - 1] = bytecodes_from(map, before, offset);
	return chain;
}
