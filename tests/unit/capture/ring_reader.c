#include "user/capture/ring_reader.h"

#include "tests/unit/unit.h"

TEST(rings_are_bounded_in_number_and_size)
{
	ck_assert_uint_eq(ring_reader_count_rings(16, 8 * MIB), 1);
	ck_assert_uint_eq(ring_reader_count_rings(17, 8 * MIB), 2);
	ck_assert_uint_eq(ring_reader_count_rings(256, 8 * MIB), 16);
	ck_assert_uint_eq(ring_reader_count_rings(257, 8 * MIB), 16);
	ck_assert_uint_eq(ring_reader_count_rings(256, 32 * MIB), 8);
	ck_assert_uint_eq(ring_reader_count_rings(256, GIB), 1);
}
