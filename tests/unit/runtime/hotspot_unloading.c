/* When each sample of a JVM wakes jitprof. */
#include "tests/unit/unit.h"
#include "user/runtime/hotspot/unloading.h"

#define AT(seconds) ((1000 + (seconds)) * SECOND)

TEST(an_unloading_makes_samples_urgent_for_a_moment_before_any_name_is_lost)
{
	struct unloading unloading = { 0 };

	ck_assert(!unloading_is_urgent(&unloading, AT(0)));
	unloading_note(&unloading, AT(0));
	ck_assert(unloading_is_urgent(&unloading, AT(1)));
	unloading_note(&unloading, AT(1));
	ck_assert(unloading_is_urgent(&unloading, AT(2)));
	ck_assert(!unloading_is_urgent(&unloading, AT(4)));
}

TEST(two_losses_make_them_urgent_until_unloading_stops)
{
	struct unloading unloading = { 0 };

	unloading_note_loss(&unloading, 1, AT(0));
	unloading_note_loss(&unloading, 2, AT(10));
	unloading_note(&unloading, AT(30));
	ck_assert(unloading_is_urgent(&unloading, AT(59)));
	ck_assert(!unloading_is_urgent(&unloading, AT(61)));
}
