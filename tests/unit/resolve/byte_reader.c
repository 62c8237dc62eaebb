#include "resolve/base/byte_reader.h"
#include "tests/unit/unit.h"

static struct byte_reader reader_of(const char *bytes, size_t size)
{
	return (struct byte_reader){ .bytes = (const uint8_t *)bytes, .size = size };
}

TEST(values_follow_each_other)
{
	struct byte_reader reader = reader_of("\x01\x02\x03\x04\x05\xe5\x8e\x26text", 13);

	ck_assert_uint_eq(byte_reader_u8(&reader), 1);
	ck_assert_uint_eq(byte_reader_u32(&reader), 0x05040302);
	ck_assert_uint_eq(byte_reader_leb128(&reader), 624485);
	ck_assert_str_eq(byte_reader_string(&reader), "text");
	ck_assert_uint_eq(byte_reader_left(&reader), 0);
	ck_assert(!reader.failed);
}

TEST(nothing_is_read_after_a_failure)
{
	struct byte_reader reader = reader_of("abc", 3);

	ck_assert_uint_eq(byte_reader_u32(&reader), 0);
	byte_reader_seek(&reader, 0);
	ck_assert_uint_eq(byte_reader_u8(&reader), 0);
	ck_assert(reader.failed);
}

TEST(values_without_an_end_fail)
{
	g_autofree char *bytes = repeated("\x80", 12);
	struct byte_reader string = reader_of(bytes, 12);
	struct byte_reader number = reader_of(bytes, 13);

	ck_assert_str_eq(byte_reader_string(&string), "");
	ck_assert_uint_eq(byte_reader_leb128(&number), 0);
	ck_assert(string.failed && number.failed);
}
