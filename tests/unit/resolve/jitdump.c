#include "tests/unit/resolve/tables.h"

#define HEADER_SIZE 40
#define FLAG_CPU_CLOCK 1
#define CODE_BYTE 0x90

enum record_type {
	LOAD,
	MOVE,
	LINES,
	CLOSE,
	UNWIND,
};

static void put(GByteArray *dump, uint64_t value, guint size)
{
	g_byte_array_append(dump, (const uint8_t *)&value, size);
}

static void put_string(GByteArray *dump, const char *text)
{
	g_byte_array_append(dump, (const uint8_t *)text, (guint)strlen(text) + 1);
}

static GByteArray *dump_new(uint64_t flags)
{
	const uint32_t fields[] = { 0x4A695444, 1, HEADER_SIZE, 62, 0xdeadbeef, 1234 };
	GByteArray *dump = g_byte_array_new();

	g_byte_array_append(dump, (const uint8_t *)fields, sizeof(fields));
	put(dump, UINT64_MAX, 8); /* Writers do not agree on the header's clock. */
	put(dump, flags, 8);
	return dump;
}

static guint begin_record(GByteArray *dump, uint32_t type, uint64_t time)
{
	guint start = dump->len;

	put(dump, type, 8);
	put(dump, time, 8);
	return start;
}

static void end_record(GByteArray *dump, guint start)
{
	memcpy(dump->data + start + 4, &(uint32_t){ dump->len - start }, 4);
}

static void put_words(GByteArray *dump, const uint64_t *words, guint count)
{
	g_byte_array_append(dump, (const uint8_t *)words, count * 8);
}

static void add_load(GByteArray *dump, uint64_t time, uint64_t address, guint size,
		     const char *name)
{
	guint start = begin_record(dump, LOAD, time);

	put_words(dump, (uint64_t[]){ 0, address, address, size, 0 }, 5);
	put_string(dump, name);
	g_byte_array_set_size(dump, dump->len + size);
	memset(dump->data + dump->len - size, CODE_BYTE, size);
	end_record(dump, start);
}

/* Changes the code_index that ends at this distance from the dump's end. */
static void set_index(GByteArray *dump, size_t distance, uint64_t index)
{
	memcpy(dump->data + dump->len - distance - sizeof(index), &index, sizeof(index));
}

static void add_move(GByteArray *dump, uint64_t time, uint64_t from, uint64_t to, uint64_t size)
{
	guint start = begin_record(dump, MOVE, time);

	put_words(dump, (uint64_t[]){ 0, to, from, to, size, 0 }, 6);
	end_record(dump, start);
}

/* Out of order, and with the short form for "the same file again". */
static void add_lines(GByteArray *dump, uint64_t address)
{
	static const struct jit_line lines[] = { { 4, "a.js", 10 },
						 { 16, "\xff", 12 },
						 { 8, "b.js", 70 } };
	guint start = begin_record(dump, LINES, 1);

	put_words(dump, (uint64_t[]){ address, G_N_ELEMENTS(lines) }, 2);
	for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
		put_words(dump, (uint64_t[]){ address + lines[i].offset, lines[i].line }, 2);
		put_string(dump, lines[i].file);
	}
	end_record(dump, start);
}

static void add_unwind(GByteArray *dump)
{
	guint start = begin_record(dump, UNWIND, 1);

	put_words(dump, (uint64_t[]){ sizeof("frame") + sizeof("hdr"), sizeof("hdr"), 0 }, 3);
	put_string(dump, "frame");
	put_string(dump, "hdr");
	end_record(dump, start);
}

static GByteArray *dump_of_every_record(void)
{
	GByteArray *dump = dump_new(0);

	add_lines(dump, 0x1000);
	add_unwind(dump);
	add_load(dump, 100, 0x1000, 33, "first");
	add_move(dump, 200, 0x1000, 0x2000, 33);
	add_load(dump, 300, 0x1000, 20, "second");
	end_record(dump, begin_record(dump, CLOSE, 400));
	return dump;
}

static struct code_table *table_of_dump(const GByteArray *dump)
{
	return table_of_bytes(dump->data, dump->len);
}

TEST(loads_and_moves_count_from_their_time_on)
{
	g_autoptr(GByteArray) dump = dump_of_every_record();
	g_autoptr(code_table_t) table = table_of_dump(dump);
	const struct table_status *status = code_table_status(table);

	ck_assert(status->timed);
	ck_assert_uint_eq(status->consumed, dump->len);
	ck_assert_uint_eq(status->skipped, 0);
	ck_assert_str_eq(name_when(table, 0x1000, 299), "first");
	ck_assert_str_eq(name_when(table, 0x1000, 300), "second");
	ck_assert_str_eq(name_when(table, 0x2020, 200), "first");
	ck_assert_str_eq(name_at(table, 0x2021), NO_ENTRY);
}

TEST(details_move_with_their_code_and_reach_no_other)
{
	g_autoptr(GByteArray) dump = dump_of_every_record();
	g_autoptr(code_table_t) table = table_of_dump(dump);
	const struct jit_code *code = code_at(table, 0x2000);

	ck_assert_uint_eq(g_bytes_get_size(code->bytes), 33);
	ck_assert_uint_eq(*(const uint8_t *)g_bytes_get_data(code->bytes, NULL), CODE_BYTE);
	ck_assert_uint_eq(g_bytes_get_size(code->eh_frame), sizeof("frame"));
	ck_assert_str_eq(g_bytes_get_data(code->eh_frame, NULL), "frame");
	ck_assert_ptr_null(jit_code_line(code, 3));
	ck_assert_uint_eq(jit_code_line(code, 7)->line, 10);
	ck_assert_str_eq(jit_code_line(code, 8)->file, "b.js");
	ck_assert_uint_eq(jit_code_line(code, 32)->line, 12);
	ck_assert_str_eq(jit_code_line(code, 32)->file, "a.js");
	ck_assert_ptr_null(code_at(table, 0x1000)->eh_frame);
	ck_assert_ptr_null(jit_code_line(code_at(table, 0x1000), 8));
}

TEST(code_that_moves_back_with_another_size_has_that_size)
{
	g_autoptr(GByteArray) dump = dump_new(0);

	add_load(dump, 100, 0x1000, 16, "first");
	add_move(dump, 200, 0x1000, 0x2000, 16);
	add_move(dump, 300, 0x2000, 0x1000, 32);

	g_autoptr(code_table_t) table = table_of_dump(dump);

	ck_assert_str_eq(name_when(table, 0x1000, 100), "first");
	ck_assert_uint_eq(code_at(table, 0x1018)->size, 32);
}

TEST_ROUNDS(move_is_of_the_load_with_its_index, 2)
{
	g_autoptr(GByteArray) dump = dump_new(0);

	/* Loads are indexed in one way before the first move, and in another after it. */
	if (round)
		add_move(dump, 50, 0x5000, 0x6000, 16);
	add_load(dump, 100, 0x1000, 16, "first");
	set_index(dump, sizeof("first") + 16, 7);
	add_load(dump, 200, 0x1000, 16, "second");
	set_index(dump, sizeof("second") + 16, 3);
	add_move(dump, 300, 0x1000, 0x2000, 16);
	set_index(dump, 0, 7);
	add_move(dump, 400, 0x1000, 0x3000, 16);
	set_index(dump, 0, 8);

	g_autoptr(code_table_t) table = table_of_dump(dump);

	ck_assert_str_eq(name_at(table, 0x1000), "second");
	ck_assert_str_eq(name_at(table, 0x2000), "first");
	ck_assert_str_eq(name_at(table, 0x3000), NO_ENTRY);
}

static void add_two_lines(GByteArray *dump, uint64_t address, uint64_t first, uint64_t second)
{
	guint start = begin_record(dump, LINES, 1);

	put_words(dump, (uint64_t[]){ address, 2, address + first, 1 }, 4);
	put_string(dump, "a");
	put_words(dump, (uint64_t[]){ address + second, 2 }, 2);
	put_string(dump, "a");
	end_record(dump, start);
	add_load(dump, 1, address, 256, "f");
}

TEST_ROUNDS(lines_are_moved_back_only_for_writers_that_shift_them, 6)
{
	static const struct {
		uint32_t padding;
		uint64_t other_first; /* the first line of another function */
		uint64_t first;
		uint64_t second;
		uint64_t shift;
	} writers[] = {
		{ 0, 64, 64, 100, 64 },		 /* LLVM */
		{ 0xdeadbeef, 90, 80, 100, 64 }, /* V8 */
		{ 0, 90, 80, 300, 64 },		 /* a line past the end */
		{ 0, 16, 64, 256, 0 },		 /* Erlang, whose last line is at the end */
		{ 0, 90, 80, 100, 0 },		 /* nothing tells */
		{ 0xdeadbeef, 0, 80, 100, 0 },	 /* only the header is V8's */
	};
	g_autoptr(GByteArray) dump = dump_new(0);

	memcpy(dump->data + 16, &writers[round].padding, 4);
	add_two_lines(dump, 0x1000, writers[round].first, writers[round].second);
	add_two_lines(dump, 0x2000, writers[round].other_first, 200);

	g_autoptr(code_table_t) table = table_of_dump(dump);
	uint64_t offset = writers[round].second - writers[round].shift;

	ck_assert_uint_eq(jit_code_line(code_at(table, 0x1000), offset - 1)->line, 1);
	ck_assert_uint_eq(jit_code_line(code_at(table, 0x1000), offset)->line, 2);
}

TEST(lines_for_another_address_are_left_out)
{
	g_autoptr(GByteArray) dump = dump_new(0);

	add_lines(dump, 0x1000);
	add_load(dump, 1, 0x1004, 32, "other");

	g_autoptr(code_table_t) table = table_of_dump(dump);

	ck_assert_ptr_null(jit_code_line(code_at(table, 0x1004), 8));
}

TEST(a_record_cut_at_any_byte_waits_for_the_rest)
{
	g_autoptr(GByteArray) dump = dump_of_every_record();

	for (size_t cut = 0; cut < dump->len; cut++) {
		g_autoptr(code_table_t) table = table_of_bytes(dump->data, cut);
		const struct table_status *status = code_table_status(table);

		require(status->consumed <= cut && !status->problem, "cut at %zu", cut);
		append_bytes(code_table_fd(table), dump->data + cut, dump->len - cut);
		table_refresh(table);
		require(status->entries == 3 && !status->skipped && !status->generation &&
				!strcmp(name_at(table, 0x1000), "second") &&
				jit_code_line(code_at(table, 0x2000), 4),
			"after a cut at %zu", cut);
	}
}

TEST(a_record_of_size_0_ends_the_reading)
{
	for (uint32_t type = LOAD; type <= MOVE; type++) {
		g_autoptr(GByteArray) dump = dump_new(0);

		add_load(dump, 1, 0x1000, 16, "good");
		begin_record(dump, type, 0);

		g_autoptr(code_table_t) table = table_of_dump(dump);

		ck_assert_str_eq(name_at(table, 0x1000), "good");
		/* All zeroes may be room that is yet to be filled. */
		ck_assert_int_eq(!code_table_status(table)->problem, type == LOAD);
	}
}

TEST(unusable_records_are_skipped_and_counted)
{
	g_autoptr(GByteArray) dump = dump_new(0);

	add_load(dump, 1, 0x1000, 0, "empty");
	add_load(dump, 1, 0x1000, 16, "");
	end_record(dump, begin_record(dump, LOAD, 1));
	for (int i = 0; i < 20; i++)
		add_move(dump, 1, 0x5000, 0x1000, 16);
	end_record(dump, begin_record(dump, 99, 1));
	add_load(dump, 1, 0x2000, 16, "good");

	g_autoptr(code_table_t) table = table_of_dump(dump);

	ck_assert_uint_eq(code_table_status(table)->skipped, 24);
	ck_assert_str_eq(name_at(table, 0x1000), NO_ENTRY);
	ck_assert_str_eq(name_at(table, 0x2000), "good");
}

TEST(records_may_be_longer_than_a_read)
{
	g_autofree char *name = repeated("n", 100 * KIB);
	g_autoptr(GByteArray) dump = dump_new(0);

	add_load(dump, 1, 0x100000, 300 * KIB, name);
	add_load(dump, 2, 0x1000, 16, "next");

	g_autoptr(code_table_t) table = table_of_dump(dump);

	ck_assert_uint_eq(strlen(name_at(table, 0x100000)), CODE_TABLE_MAX_NAME);
	ck_assert_uint_eq(g_bytes_get_size(code_at(table, 0x100000)->bytes), 300 * KIB);
	ck_assert_str_eq(name_at(table, 0x1000), "next");
}

TEST(on_another_clock_the_place_in_the_file_orders_records)
{
	const struct {
		uint64_t flags;
		uint64_t time;
	} clocks[] = { { FLAG_CPU_CLOCK, 1 }, { 0, 1700000000 * SECOND }, { 0, 0 } };

	for (size_t i = 0; i < G_N_ELEMENTS(clocks); i++) {
		g_autoptr(GByteArray) dump = dump_new(clocks[i].flags);

		add_load(dump, clocks[i].time, 0x1000, 16, "old");
		add_load(dump, clocks[i].time, 0x1000, 16, "new");

		g_autoptr(code_table_t) table = table_of_dump(dump);

		ck_assert(!code_table_status(table)->timed);
		ck_assert_str_eq(name_when(table, 0x1000, dump->len - 1), "old");
		ck_assert_str_eq(name_when(table, 0x1000, dump->len), "new");
	}
}

TEST(the_other_byte_order_is_refused_with_a_reason)
{
	const char header[HEADER_SIZE] = "JiTD";
	g_autoptr(code_table_t) table = table_of_bytes(header, sizeof(header));

	assert_contains(code_table_status(table)->problem, "little-endian");
}

TEST(whatever_a_damaged_file_indexes_can_be_read_back)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int i = 0; i < 1500; i++) {
		g_autoptr(GByteArray) dump = dump_of_every_record();

		corrupt(random, dump->data + 4, dump->len - 4);

		g_autoptr(code_table_t) table = table_of_dump(dump);

		for (uint64_t address = 0x1000; address <= 0x2020; address += 0x204)
			require(strcmp(name_when(table, address, 250), AMBIGUOUS) != 0 &&
					strcmp(name_at(table, address), AMBIGUOUS) != 0,
				"file %d contradicts itself", i);
	}
}

TEST(a_long_header_that_comes_in_parts_is_no_rewrite)
{
	g_autoptr(GByteArray) dump = dump_new(0);

	put_words(dump, (uint64_t[]){ 0, 0 }, 2);
	memcpy(dump->data + 8, &(uint32_t){ dump->len }, 4);
	add_load(dump, 100, 0x1000, 16, "first");

	g_autoptr(code_table_t) table = table_of_bytes(dump->data, HEADER_SIZE);

	append_bytes(code_table_fd(table), dump->data + HEADER_SIZE, dump->len - HEADER_SIZE);
	table_refresh(table);
	ck_assert_uint_eq(code_table_status(table)->generation, 0);
	ck_assert_str_eq(name_at(table, 0x1000), "first");
}

TEST(a_huge_record_gives_its_name_and_no_code)
{
	g_autoptr(GByteArray) dump = dump_new(0);

	add_load(dump, 1, 0x1000, 64 * MIB, "huge");

	g_autoptr(code_table_t) table = table_of_dump(dump);

	ck_assert_str_eq(name_at(table, 0x1000), "huge");
	ck_assert_ptr_null(code_at(table, 0x1000)->bytes);
}

TEST_ROUNDS(lines_from_too_many_records_back_are_left_out, 2)
{
	g_autoptr(GByteArray) dump = dump_new(0);

	add_lines(dump, 0x1000);
	for (int i = 0; i < 6 + round; i++)
		add_unwind(dump);
	add_load(dump, 1, 0x1000, 32, "name");

	g_autoptr(code_table_t) table = table_of_dump(dump);

	ck_assert_int_eq(!code_at(table, 0x1000)->lines, round);
}
