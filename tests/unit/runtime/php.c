/* Which releases of PHP are known, which loop runs which frames, and when the opcache is trusted.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "tests/unit/unit.h"
#include "user/runtime/php/loops.h"

TEST(only_releases_and_their_candidates_have_a_layout)
{
	ck_assert_uint_eq(php_layout_of("8.1.2-1ubuntu2.14")->minor, 1);
	ck_assert_uint_eq(php_layout_of("8.5.0RC1")->minor, 5);
	ck_assert_uint_eq(php_layout_of("8.3.9-dev")->minor, 3);
	ck_assert(!php_layout_of("7.4.33"));
	ck_assert(!php_layout_of("8.10.0"));
	ck_assert(!php_layout_of("8.5.0beta2"));
	ck_assert(!php_layout_of("8.4.0-dev"));
	ck_assert(!php_layout_of(""));
}

/*
 * Both lists start at the leaf. A frame is a letter, in upper case if it ends a group. A loop is
 * the frame that its register points to. The result has each loop's group, or a dash.
 */
static const char *match(const char *chain, const char *registers, bool are_whole)
{
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct php_frame));
	g_autoptr(GArray) loops = g_array_new(FALSE, FALSE, sizeof(struct php_loop));
	g_autofree char *groups = g_strdup(registers);

	for (const char *letter = chain; *letter; letter++) {
		struct php_frame frame = { .address = (uint8_t)*letter,
					   .ends_group = g_ascii_isupper(*letter) };

		g_array_append_val(frames, frame);
	}
	for (const char *letter = registers; *letter; letter++)
		g_array_append_vals(loops, &(struct php_loop){ .frame = (uint8_t)*letter }, 1);
	php_match_loops(loops, frames, are_whole);
	for (guint i = 0; i < loops->len; i++) {
		guint group = g_array_index(loops, struct php_loop, i).group;

		groups[i] = (char)(group == NO_GROUP ? '-' : '0' + group);
	}
	return kept(groups);
}

TEST(loops_with_no_register_are_counted_from_the_root)
{
	ck_assert_str_eq(match("aBcD", "??", true), "01");
	ck_assert_str_eq(match("aBcD", "???", true), "-01");
	ck_assert_str_eq(match("aBcD", "?", true), "1");
}

TEST(they_are_counted_from_the_leaf_if_the_root_is_lost)
{
	ck_assert_str_eq(match("aBcD", "?", false), "0");
	ck_assert_str_eq(match("aBcDe", "?c?", false), "012");
}

TEST(a_loop_whose_last_frame_has_left_has_no_group_while_a_destructor_runs)
{
	ck_assert_str_eq(match("AbC", "A?b", true), "0-1");
}

TEST(a_generator_that_delegates_to_an_iterator_has_no_loop)
{
	ck_assert_str_eq(match("AGbC", "Ab", true), "02");
}

TEST(a_loop_that_is_starting_does_not_take_its_callers_group)
{
	ck_assert_str_eq(match("AbC", "bb", true), "01");
}

enum word {
	SEGMENTS,
	SEGMENT_COUNT,
	STATISTICS = 7,
	FIRST_STATISTIC = 20,
	MANUAL_RESTARTS = 25,
	CONTENT = 100,
};

static uint64_t read_content(struct opcache *opcache, struct process *process, uint64_t time)
{
	opcache_advance(opcache);
	return word_in(opcache_read(opcache, process, time,
				    opcache_start(opcache) + CONTENT * WORD_SIZE, WORD_SIZE),
		       0);
}

TEST(the_opcache_gives_nothing_for_a_time_before_its_last_restart)
{
	uint64_t *words =
		mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct process *process = process_new((uint32_t)getpid(), process_caches_new(NULL));

	ck_assert(process_identify(process));
	ck_assert(!opcache_find(process));
	words[SEGMENTS] = (uintptr_t)&words[10];
	words[SEGMENT_COUNT] = 1;
	words[STATISTICS] = (uintptr_t)&words[FIRST_STATISTIC];
	words[CONTENT] = 1;

	struct opcache *opcache = opcache_find(process);

	ck_assert_uint_eq(read_content(opcache, process, clock_now(CLOCK_MONOTONIC)), 1);

	uint64_t before = clock_now(CLOCK_MONOTONIC);

	words[MANUAL_RESTARTS]++;
	words[CONTENT] = 2;
	ck_assert_uint_eq(read_content(opcache, process, before), 0);
	ck_assert_uint_eq(read_content(opcache, process, before), 0);
	ck_assert_uint_eq(read_content(opcache, process, clock_now(CLOCK_MONOTONIC)), 2);
	ck_assert(!opcache_read(opcache, process, UINT64_MAX, (uintptr_t)&before, WORD_SIZE).size);
	opcache_unref(opcache);

	struct process_caches *caches = process->caches;

	process_unref(process);
	process_caches_free(caches);
}
