#include "user/source/alloc/calibration.h"
#include "tests/unit/unit.h"

#define GAP 262144.0
#define SCALE 4

static void add_hits(struct calibration *calibration, const char *class, uint64_t size, int count)
{
	while (count--)
		calibration_add_hit(calibration, calibration_stratum(calibration, class, size),
				    GAP);
}

/* Each window has objects of 32 bytes in A, and of 88 in B. */
static void add_windows(struct calibration *calibration, double share_of_a, int count)
{
	uint64_t of_a = (uint64_t)(GAP / SCALE * share_of_a);

	while (count--) {
		calibration_add_object(calibration, calibration_stratum(calibration, "A", 32),
				       of_a);
		calibration_add_object(calibration, calibration_stratum(calibration, "B", 88),
				       (uint64_t)GAP / SCALE - of_a);
		calibration_end_window(calibration, GAP, SCALE);
	}
}

static void expect_stratum(struct calibration *calibration, const char *class, uint64_t size,
			   double factor, double stackless_gaps)
{
	const struct stratum *stratum = calibration_stratum(calibration, class, size);

	ck_assert_double_eq_tol(stratum->factor, factor, 0.02);
	ck_assert_double_eq_tol(stratum->stackless / GAP, stackless_gaps, 5);
}

TEST(a_class_that_is_never_hit_gets_its_bytes_without_a_stack)
{
	struct calibration calibration;

	calibration_init(&calibration);
	add_hits(&calibration, "B", 88, 1000);
	add_windows(&calibration, 0.25, 100);
	calibration_solve(&calibration);
	expect_stratum(&calibration, "A", 32, 1, 250);
	expect_stratum(&calibration, "B", 88, 0.75, 0);
	calibration_clear(&calibration);
}

TEST(a_stray_hit_does_not_get_all_of_its_class)
{
	struct calibration calibration;

	calibration_init(&calibration);
	add_hits(&calibration, "A", 32, 1);
	add_hits(&calibration, "B", 88, 999);
	add_windows(&calibration, 0.25, 100);
	calibration_solve(&calibration);
	expect_stratum(&calibration, "A", 32, 5, 245);
	calibration_clear(&calibration);
}

TEST(hits_that_are_somewhat_off_are_scaled)
{
	struct calibration calibration;

	calibration_init(&calibration);
	add_hits(&calibration, "A", 32, 400);
	add_hits(&calibration, "B", 88, 600);
	add_windows(&calibration, 0.5, 100);
	calibration_solve(&calibration);
	expect_stratum(&calibration, "A", 32, 1.25, 0);
	expect_stratum(&calibration, "B", 88, 0.83, 0);
	calibration_clear(&calibration);
}

/* In one phase, an array of 60 KB is hit every time, and its neighbour of 20 KB never. */
TEST(a_class_that_is_never_hit_takes_its_bytes_from_the_one_that_is_hit_in_its_place)
{
	struct calibration calibration;

	calibration_init(&calibration);
	add_hits(&calibration, "A", 32, 3000);
	add_hits(&calibration, "large", 60000, 1000);
	add_windows(&calibration, 1, 360);
	for (int i = 0; i < 120; i++) {
		bool is_large = i % 4 == 0;

		calibration_add_object(&calibration,
				       calibration_stratum(&calibration, "small", 20000),
				       (uint64_t)GAP / SCALE / 4);
		if (is_large)
			calibration_add_object(&calibration,
					       calibration_stratum(&calibration, "large", 60000),
					       (uint64_t)GAP / SCALE * 3);
		calibration_end_window(&calibration, GAP, SCALE);
	}
	calibration_solve(&calibration);
	expect_stratum(&calibration, "A", 32, 1, 0);
	ck_assert_double_eq_tol(calibration_stratum(&calibration, "large", 60000)->factor, 0.75,
				0.05);
	calibration_clear(&calibration);
}

TEST(large_objects_that_the_windows_have_missed_by_chance_keep_their_bytes)
{
	struct calibration calibration;

	calibration_init(&calibration);
	add_hits(&calibration, "A", 32, 900);
	add_hits(&calibration, "huge", 4 * MIB, 100);
	add_windows(&calibration, 1, 10);
	calibration_solve(&calibration);
	expect_stratum(&calibration, "huge", 4 * MIB, 1, 0);
	expect_stratum(&calibration, "A", 32, 1, 0);
	calibration_clear(&calibration);
}

TEST(windows_that_cannot_be_read_change_nothing)
{
	struct calibration calibration;

	calibration_init(&calibration);
	add_hits(&calibration, "B", 88, 1000);
	add_windows(&calibration, 1, 1);
	for (int i = 0; i < 100; i++)
		calibration_end_window(&calibration, GAP, SCALE);
	calibration_solve(&calibration);
	expect_stratum(&calibration, "A", 32, 1, 0);
	expect_stratum(&calibration, "B", 88, 1, 0);
	calibration_clear(&calibration);
}
