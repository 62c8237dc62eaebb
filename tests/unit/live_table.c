#include "user/process/live_table.h"

#include "tests/unit/tables.h"

#define LINE "1000 40 f\n"

/* Gives a time between the new line and any that follows it. */
static uint64_t add_line(struct live_table *live)
{
	table_append(live->table, LINE);
	live_table_refresh(live, 0);
	return clock_now(CLOCK_MONOTONIC);
}

TEST(length_leaves_out_lines_that_came_later)
{
	struct live_table *live = live_table_new(text_file(""), TABLE_PERF_MAP, "map", true);
	uint64_t before = clock_now(CLOCK_MONOTONIC);
	uint64_t after_one = add_line(live);
	uint64_t after_two = add_line(live);

	ck_assert_uint_eq(live_table_length_by(live, before), 0);
	ck_assert_uint_eq(live_table_length_by(live, after_one), strlen(LINE));
	ck_assert_uint_eq(live_table_length_by(live, after_two), 2 * strlen(LINE));
	for (int i = 0; i < KEPT_LENGTHS; i++)
		add_line(live);
	ck_assert_uint_eq(live_table_length_by(live, after_two), 3 * strlen(LINE));
	live_table_unref(live);
}
