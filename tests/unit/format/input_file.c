/* The limits on saved profiles. Round 0 of each test is at the limit, and round 1 beyond it. */
#include "user/format/input_file.h"
#include "tests/unit/format/pprof_bytes.h"

/* Frees the file. */
static bool is_refused(GString *file)
{
	g_autoptr(profile_t) profile = NULL;
	bool is_read = input_parse((const uint8_t *)file->str, file->len, &profile, NULL);

	g_string_free(file, TRUE);
	return !is_read;
}

TEST_ROUNDS(a_deep_stack_is_refused, 2)
{
	g_autofree char *frames = repeated(";f", 65536 + (size_t)round);
	GString *folded = g_string_new(NULL);

	g_string_printf(folded, "process%s 1\n", frames);
	ck_assert_int_eq(is_refused(folded), round);
	ck_assert_int_eq(
		is_refused(pprof_of((struct pprof_shape){ 1, 1, 1, 65536 + (size_t)round })),
		round);
	ck_assert_int_eq(
		is_refused(pprof_of((struct pprof_shape){ 1, 1, 1024, 64 + (size_t)round })),
		round);
}

TEST_ROUNDS(too_many_types_or_inlined_functions_are_refused, 2)
{
	ck_assert_int_eq(is_refused(pprof_of((struct pprof_shape){ 64 + (size_t)round, 1, 1, 1 })),
			 round);
	ck_assert_int_eq(
		is_refused(pprof_of((struct pprof_shape){ 1, 1, 1024 + (size_t)round, 1 })), round);
}

TEST_ROUNDS(a_huge_count_is_refused, 2)
{
	GString *folded = g_string_new(NULL);

	g_string_printf(folded, "process;f %lu\n", (1UL << 48) + (size_t)round);
	ck_assert_int_eq(is_refused(folded), round);
}

TEST(a_long_string_is_cut)
{
	g_autoptr(GString) file = pprof_of((struct pprof_shape){ 1, MIB, 1, 1 });
	g_autoptr(profile_t) profile = NULL;

	ck_assert(input_parse((const uint8_t *)file->str, file->len, &profile, NULL));
	ck_assert_uint_eq(strlen(profile_outer_function(profile, 0)->name), 16 * KIB);
}

/* The element is all one field that no reader knows. */
TEST_ROUNDS(a_huge_element_is_refused, 2)
{
	g_autoptr(GString) start = pprof_of((struct pprof_shape){ 1, 1, 1, 1 });
	g_autoptr(profile_t) profile = NULL;
	size_t size = 256 * MIB + (size_t)round;

	put_head(start, EXTRAS, size);
	size += start->len;
	put_head(start, 15, size - start->len - 5);

	g_autofree uint8_t *file = g_malloc0(size);

	memcpy(file, start->str, start->len);
	ck_assert_int_eq(!input_parse(file, size, &profile, NULL), round);
}
