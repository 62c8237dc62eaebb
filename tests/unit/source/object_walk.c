#include "user/source/alloc/object_walk.h"
#include "tests/unit/unit.h"
#include "user/runtime/interpreter/copies.h"

/* A made-up runtime, whose objects start with one of these. An array has its length next. */
enum {
	PAIR = 1001,
	ARRAY,
	TABLE
};

struct fake_runtime {
	unsigned int reads;
	bool has_gone;
};

static uint64_t class_of(void *state G_GNUC_UNUSED, struct bytes object)
{
	return word_in(object, 0);
}

static bool read_class(void *state, uint64_t address, struct object_class *class)
{
	static const char *const names[] = { "pair", "array", "table" };
	struct fake_runtime *runtime = state;

	runtime->reads++;
	if (runtime->has_gone || address < PAIR || address > TABLE)
		return false;
	*class = (struct object_class){ .name = g_strdup(names[address - PAIR]),
					.size = 16,
					.element_size = address == PAIR ? 0 : 8,
					.length_offset = 8,
					.length_mask = UINT32_MAX,
					.is_size_unsure = address == TABLE };
	return true;
}

static const struct allocation_ops ops = { .class_of = class_of, .read_class = read_class };

static void list_object(const char *class, uint64_t size, void *list)
{
	g_string_append_printf(list, "%s %" G_GUINT64_FORMAT ";", class, size);
}

static const char *walked_by(struct object_walker *walker, const uint64_t *words, size_t size,
			     uint64_t extent)
{
	g_autoptr(GString) list = g_string_new(NULL);
	struct heap_copy copy = { .bytes = { words, size }, .size = size, .extent = extent };

	object_walk(walker, &copy, list_object, list);
	return kept(list->str);
}

static const char *walked(const uint64_t *words, size_t size, uint64_t extent)
{
	struct object_walker walker = { .ops = &ops, .runtime = &(struct fake_runtime){ 0 } };
	const char *list = walked_by(&walker, words, size, extent);

	object_walker_clear(&walker);
	return list;
}

TEST(a_walk_starts_at_the_first_header_that_leads_to_another)
{
	const uint64_t words[] = { 7, PAIR, 0, 0, ARRAY, 2, PAIR, PAIR, ARRAY, 0 };

	ck_assert_str_eq(walked(words, sizeof(words), sizeof(words)), "array 32;array 16;");
}

TEST(fields_that_pass_for_a_small_object_make_up_no_class)
{
	const uint64_t words[] = { ARRAY, 0, PAIR, 0, PAIR, 0 };

	ck_assert_str_eq(walked(words, sizeof(words), sizeof(words)), "pair 16;pair 16;");
}

TEST(an_object_counts_whole_unless_it_would_leave_the_gap)
{
	const uint64_t words[] = { PAIR, 0, PAIR, 0, ARRAY, 1000, 0 };

	ck_assert_str_eq(walked(words, sizeof(words), 8048), "pair 16;pair 16;array 8016;");
	ck_assert_str_eq(walked(words, sizeof(words), 8040), "pair 16;pair 16;");
}

TEST(an_object_of_unsure_size_ends_at_the_next)
{
	const uint64_t words[] = { PAIR, 0, PAIR, 0, TABLE, 99999, 0, PAIR, 0, TABLE, 99999 };

	ck_assert_str_eq(walked(words, sizeof(words), 272),
			 "pair 16;pair 16;table 24;pair 16;table 200;");
}

TEST(data_costs_few_reads_and_known_classes_outlast_their_process)
{
	struct fake_runtime runtime = { 0 };
	struct object_walker walker = { .ops = &ops, .runtime = &runtime };
	const uint64_t pair[] = { PAIR, 0, PAIR, 0 };
	uint64_t words[1000];

	walked_by(&walker, pair, sizeof(pair), sizeof(pair));
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		words[i] = i == 998 ? PAIR : 5000 + i;
	runtime.has_gone = true;
	walker.time = 10 * SECOND;
	ck_assert_str_eq(walked_by(&walker, words, sizeof(words), sizeof(words)), "pair 16;");
	ck_assert_uint_lt(runtime.reads, 20);
	object_walker_clear(&walker);
}
