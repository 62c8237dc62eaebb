/* Which Java methods can have nothing inlined into them. */
#include "tests/unit/unit.h"
#include "user/runtime/hotspot/bytecodes.h"

#define MAY_CALL(...)                                                                              \
	bytecodes_may_call((const uint8_t[]){ __VA_ARGS__ },                                       \
			   sizeof((const uint8_t[]){ __VA_ARGS__ }))

#define INVOKE 0xb6
#define RETURN 0xb1

TEST(each_kind_of_call_counts)
{
	/* The five invokes, a breakpoint that may hide one, and HotSpot's own two. */
	static const uint8_t calls[] = { 0xb6, 0xb7, 0xb8, 0xb9, 0xba, 0xca, 0xe3, 0xe9 };

	for (size_t i = 0; i < sizeof(calls); i++)
		ck_assert(MAY_CALL(0x2a, calls[i], 0, 0, 0, 0, RETURN));
}

TEST(an_operand_is_no_call)
{
	ck_assert(!MAY_CALL(0x10, INVOKE, 0x11, INVOKE, INVOKE, RETURN)); /* bipush; sipush */
	ck_assert(!MAY_CALL(0xc4, 0x84, 0, 1, INVOKE, INVOKE, RETURN));	  /* wide iinc */
	ck_assert(!MAY_CALL(0xdd, 0xd0, INVOKE, 0, RETURN)); /* a fused aload_0 and getfield */
	ck_assert(MAY_CALL(0xc4, 0x15, 0, 1, INVOKE, 0, 0)); /* wide iload */
}

TEST(a_switch_ends_after_its_last_target)
{
#define TABLE 0x1a, 0xaa, 0, 0, 0, 0, 0, 9, 0, 0, 0, 5, 0, 0, 0, 5, 0, 0, 0, INVOKE
#define LOOKUP 0xab, 0, 0, 0, 0, 0, 0, 9, 0, 0, 0, 1, 0, 0, 0, 5, 0, 0, 0, INVOKE
	ck_assert(!MAY_CALL(TABLE, RETURN));
	ck_assert(MAY_CALL(TABLE, INVOKE, 0, 0));
	ck_assert(!MAY_CALL(LOOKUP, RETURN));
	ck_assert(MAY_CALL(LOOKUP, INVOKE, 0, 0));
}

TEST(what_cannot_be_decoded_may_call)
{
	ck_assert(MAY_CALL(0xfe));
	ck_assert(MAY_CALL(0x11, 0));
	ck_assert(MAY_CALL(0xab, 0, 0, 0, 0, 0, 0, 9, 0xff, 0xff, 0xff, 0xf0));
	ck_assert(MAY_CALL(0xaa, 0, 0, 0, 0, 0, 0, 9, 0x80, 0, 0, 0, 0x7f, 0xff, 0xff, 0xff));
}
