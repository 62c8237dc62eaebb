#include "user/runtime/luajit/reads.h"

#include "tests/unit/unit.h"

TEST(the_plan_has_room_for_the_newest_global_states)
{
	const struct lua_build build = { .vm_start = MIB, .vm_size = 16 * KIB };
	const uint64_t high = UINT64_C(1) << 46;
	struct lua_globals globals = { 0 };
	struct read_plan plan = { 0 };
	struct plan_builder builder = plan_begin(&plan, "luajit");

	for (uint64_t i = 0; i <= LUA_MAX_GLOBALS; i++) {
		lua_globals_add(&globals, high + i * MIB);
		lua_globals_add(&globals, high + i * MIB);
	}
	ck_assert_uint_eq(globals.count, LUA_MAX_GLOBALS);
	ck_assert_uint_eq(globals.addresses[0], high + MIB);
	lua_plan_reads(&builder, &build, high, &globals, true);
	plan_end(&builder);
	ck_assert_uint_gt(plan.length, 0);
}
