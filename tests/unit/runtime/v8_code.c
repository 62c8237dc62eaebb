/* The limits on finding lines and inlined functions in V8, over made-up code and scripts. */
#include <unistd.h>

#include "tests/unit/unit.h"
#include "user/runtime/v8/code.h"

#define MEMORY_SIZE (64 * MIB)
#define CODE_ALIGNMENT UINT64_C(64)
#define SMALL(value) ((uint64_t)(value) << 32)
#define WORDS(...) (const uint64_t[]){ __VA_ARGS__ }, sizeof((const uint64_t[]){ __VA_ARGS__ })

/* The start of a source, plus 1 for the inlining entry that the position is in. */
#define POSITION(entry) ((uint64_t)(entry) << 31 | 2)

/* nop; jz over the next two; nop; ret */
#define INSTRUCTIONS "\x90\x74\x02\x90\xc3"
#define CHECK_OFFSET 1

enum type {
	ONE_BYTE_STRING = 8,
	ARRAY = 200,
	SCRIPT,
	SCOPE,
	SHARED,
	CODE,
};

enum kind {
	SPARKPLUG = 1,
	MAGLEV,
	TURBOFAN,
};

/* In deoptimisation data. */
enum slot {
	TRANSLATIONS = 0,
	INLINED_COUNT = 1,
	LITERALS = 3,
	INLININGS = 8,
	EXIT_COUNT = 10,
	FIRST_EXIT = 12,
};

static const struct v8_layout layout = {
	.probe = { .map_type = 8,
		   .script_type = SCRIPT,
		   .shared_script = 16,
		   .shared_literal_id = 24 },
	.shared_type = SHARED,
	.scope_info_type = SCOPE,
	.code_type = CODE,
	.shared_name = 8,
	.script_source_url = 40,
	.has_positions_first = true,
	.code_header_size = CODE_ALIGNMENT,
	.code_is_inline = true,
	.code_flags = 8,
	.code_size = 16,
	.code_deoptimization_data = 24,
	.sparkplug_kind = SPARKPLUG,
	.literals_index = LITERALS,
	.inlinings_index = INLININGS,
	.has_known_translations = true,
};
static struct v8_heap heap = { .layout = &layout };
static struct mapping everything = { .end = MEMORY_SIZE };
static struct function_cache *functions;
static uint64_t next_address = CODE_ALIGNMENT;
static uint64_t shared;

static uint64_t allocate(const void *bytes, size_t size)
{
	uint64_t address = next_address;

	overwrite(heap.process->memory_fd, address, bytes, size);
	next_address += (size / CODE_ALIGNMENT + 1) * CODE_ALIGNMENT;
	return address + 1;
}

static uint64_t map_of(enum type type)
{
	return allocate(WORDS(0, type));
}

static uint64_t sequence(enum type type, size_t length, const void *bytes, size_t size)
{
	uint64_t object = allocate(WORDS(map_of(type), SMALL(length)));

	next_address = object - 1 + 2 * TAGGED_WORD;
	allocate(bytes, size);
	next_address += CODE_ALIGNMENT - 2 * TAGGED_WORD;
	return object;
}

static uint64_t byte_array(const void *bytes, size_t size)
{
	return sequence(ARRAY, size, bytes, size);
}

static uint64_t array(const uint64_t *words, size_t size)
{
	return sequence(ARRAY, size / TAGGED_WORD, words, size);
}

/* A heap with one function, which starts on the last line of its script. */
static const struct js_function *open_heap(size_t line_count)
{
	g_autofree char *text = g_strnfill(line_count - 1, '\n');
	struct function_identity identity;

	heap.process = process_new(0, NULL);
	heap.process->memory_fd = text_file("");
	ck_assert_int_eq(ftruncate(heap.process->memory_fd, MEMORY_SIZE), 0);
	functions = function_cache_new();

	uint64_t source = sequence(ONE_BYTE_STRING, line_count - 1, text, line_count - 1);
	uint64_t script = allocate(WORDS(map_of(SCRIPT), source, 0, 0, 0, 0, 0, 0, SMALL(1)));
	uint64_t scope = allocate(WORDS(map_of(SCOPE), 0, 0, 0, SMALL(line_count - 1)));

	shared = allocate(WORDS(map_of(SHARED), scope, script, 1));
	ck_assert(function_identify(&heap, shared, &identity));
	return function_find(functions, &heap, identity, shared);
}

static void close_heap(void)
{
	function_cache_free(functions);
	process_unref(heap.process);
}

/* At the check in new code. */
static struct inline_chain *site_in(const struct js_function *function, enum kind kind, size_t size,
				    uint64_t data, uint64_t positions)
{
	uint64_t start = allocate(WORDS(map_of(CODE), kind, size, data, positions)) - 1 +
			 layout.code_header_size;
	struct frame frame = { .address = start + CHECK_OFFSET, .mapping = &everything };
	struct code_cache cache;

	allocate(INSTRUCTIONS, strlen(INSTRUCTIONS));
	code_cache_init(&cache, &heap, functions);

	struct known_code *known = code_cache_find(&cache, &frame);

	ck_assert_ptr_nonnull(known);

	struct inline_chain *site = code_site(&cache, known, function, frame.address);

	code_cache_destroy(&cache);
	return site;
}

TEST(code_that_takes_the_place_of_known_code_is_noticed_by_a_later_sample)
{
	open_heap(1);

	uint64_t header = allocate(WORDS(map_of(CODE), MAGLEV, 100, 0)) - 1;
	struct frame frame = { .address = header + layout.code_header_size + 50,
			       .mapping = &everything };
	struct code_cache cache;

	code_cache_init(&cache, &heap, functions);
	code_cache_begin_sample(&cache, 0);

	struct known_code *old = code_cache_find(&cache, &frame);

	code_cache_begin_sample(&cache, cache.now + 1);
	ck_assert_ptr_eq(code_cache_find(&cache, &frame), old);
	/* Only its deoptimisation data tells the new code from the old. */
	overwrite(heap.process->memory_fd, header + layout.code_deoptimization_data, WORDS(shared));
	code_cache_begin_sample(&cache, cache.now + 1);
	ck_assert(!code_cache_confirm(&cache, old));
	ck_assert_ptr_ne(code_cache_find(&cache, &frame), old);
	ck_assert_uint_eq(code_cache_find(&cache, &frame)->code.size, 100);
	code_cache_destroy(&cache);
	close_heap();
}

/* The source is scanned in pieces, and each piece several characters at a time. */
TEST_ROUNDS(a_crlf_ends_one_line_wherever_it_falls, 10)
{
	const struct js_function *first = open_heap(1);
	g_autofree char *start = g_strnfill(16376 + (size_t)round, 'x');
	g_autofree char *text = g_strconcat(start, "\r\n\r\r\n\nxxxxxxxxxx", NULL);
	uint64_t source = sequence(ONE_BYTE_STRING, strlen(text), text, strlen(text));
	uint64_t script = allocate(WORDS(map_of(SCRIPT), source, 0, 0, 0, 0, 0, 0, SMALL(1)));
	uint64_t scope = allocate(WORDS(map_of(SCOPE), 0, 0, 0, SMALL(strlen(text) - 1)));
	uint64_t other = allocate(WORDS(map_of(SHARED), scope, script, 1));

	ck_assert_str_eq(function_find(functions, &heap, first->identity, other)->raw_name,
			 "JS: :5:10");
	close_heap();
}

TEST_ROUNDS(a_script_with_too_many_lines_has_none, 2)
{
	const struct js_function *function = open_heap(16 * MIB + (size_t)round);

	ck_assert_uint_eq(function->start_line, round ? 0 : 16 * MIB);
	ck_assert_str_eq(function->name, round ? "(anonymous)@16777216" : "(anonymous) :16777216");
	close_heap();
}

/* A later isolate numbers its scripts and functions as the first did, on any thread. */
TEST(functions_of_two_isolates_are_not_confused)
{
	const struct js_function *first = open_heap(3);
	uint64_t source = sequence(ONE_BYTE_STRING, 4, "\r\n  ", 4);
	uint64_t name = sequence(ONE_BYTE_STRING, 4, "b.js", 4);
	uint64_t script = allocate(WORDS(map_of(SCRIPT), source, name, 0, 0, 0, 0, 0, SMALL(1)));
	uint64_t scope = allocate(WORDS(map_of(SCOPE), 0, 0, 0, SMALL(3)));
	uint64_t other = allocate(WORDS(map_of(SHARED), scope, script, 1));

	ck_assert_str_eq(function_find(functions, &heap, first->identity, other)->raw_name,
			 "JS: b.js:2:2");
	ck_assert_str_eq(function_find(functions, &heap, first->identity, shared)->name,
			 "(anonymous) :3");
	close_heap();
}

static uint64_t table_of_one_position(uint64_t position)
{
	uint8_t bytes[16] = { 0 };
	size_t size = 1;

	for (uint64_t rest = position << 1; rest; rest >>= 7)
		bytes[size++] = (rest & 0x7f) | (rest > 0x7f ? 0x80 : 0);
	return byte_array(bytes, size);
}

TEST_ROUNDS(inlining_that_is_too_deep_is_not_described, 2)
{
	const struct js_function *function = open_heap(1);
	size_t inlined_count = 31 + (size_t)round;
	struct {
		uint64_t call_position;
		uint64_t literal;
	} entries[32];

	for (size_t i = 0; i < G_N_ELEMENTS(entries); i++) {
		entries[i].call_position = POSITION(i);
		entries[i].literal = 0;
	}

	uint64_t data =
		array(WORDS([LITERALS] = array(WORDS(shared)), [INLININGS] = byte_array(
								       entries, sizeof(entries))));
	g_autofree struct inline_chain *site = site_in(
		function, TURBOFAN, KIB, data, table_of_one_position(POSITION(inlined_count)));

	ck_assert_uint_eq(site ? site->depth : 0, round ? 0 : 32);
	close_heap();
}

/* The start of a translation, and then a frame of the first literal with one value, many times. */
static uint64_t translation(size_t depth)
{
	static const uint8_t beginning[] = { 14, 0, 0, 0 };
	static const uint8_t frame[] = { 1, 0, 0, 0, 0, 16, 0 };
	g_autoptr(GByteArray) bytes = g_byte_array_new();

	g_byte_array_append(bytes, beginning, sizeof(beginning));
	while (depth--)
		g_byte_array_append(bytes, frame, sizeof(frame));
	return byte_array(bytes->data, bytes->len);
}

static void expect_in_maglev(size_t code_size, size_t exit_count, size_t depth, bool is_placed)
{
	const struct js_function *function = open_heap(1);
	size_t slot_count = FIRST_EXIT + 3 * exit_count;
	g_autofree uint64_t *slots = g_new0(uint64_t, slot_count);

	slots[TRANSLATIONS] = translation(depth);
	slots[INLINED_COUNT] = SMALL(1);
	slots[LITERALS] = array(WORDS(shared));
	slots[EXIT_COUNT] = SMALL(exit_count);
	for (size_t i = 0; i < exit_count; i++)
		slots[FIRST_EXIT + 3 * i + 2] = SMALL(strlen(INSTRUCTIONS) + i);

	uint64_t data = array(slots, slot_count * TAGGED_WORD);
	g_autofree struct inline_chain *site =
		site_in(function, MAGLEV, code_size, data, byte_array("", 0));

	ck_assert_uint_eq(site->depth, is_placed ? depth : 2);
	ck_assert_str_eq(site->functions[0].name, is_placed ? function->name : "[inlined]");
	ck_assert_str_eq(site->functions[site->depth - 1].name, function->name);
	close_heap();
}

TEST_ROUNDS(huge_maglev_code_is_not_mapped, 2)
{
	expect_in_maglev(256 * KIB + (size_t)round, 1, 3, !round);
}

TEST_ROUNDS(maglev_code_with_too_many_exits_is_not_mapped, 2)
{
	expect_in_maglev(16 * KIB, 8192 + (size_t)round, 3, !round);
}

TEST_ROUNDS(maglev_code_that_inlines_too_deeply_is_not_mapped, 2)
{
	expect_in_maglev(KIB, 1, 32 + (size_t)round, !round);
}
