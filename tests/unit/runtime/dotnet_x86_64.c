/* How large a frame of .NET's is at each instruction. */
#include "tests/unit/unit.h"
#include "user/runtime/dotnet/processor.h"

#define BYTES(text) ((struct bytes){ .data = (text), .size = sizeof(text) - 1 })

/* Returns how far above the base the caller's sp is, or 0 for no rule. */
static int32_t size_by(struct rule *rule, enum cpu_register base)
{
	int32_t size = rule && rule->cfa.base == base ? rule->cfa.offset : 0;

	rule_free(rule);
	return size;
}

TEST(a_prologue_is_undone_only_as_far_as_it_has_run)
{
	/* push rbp; push rbx; sub rsp, 24 */
	struct bytes codes = BYTES("\x01\x06\x03\x00\x06\x22\x02\x30\x01\x50");

	ck_assert_int_eq(size_by(dotnet_rule_in_body(codes, 0), CPU_SP), 8);
	ck_assert_int_eq(size_by(dotnet_rule_in_body(codes, 1), CPU_SP), 16);
	ck_assert_int_eq(size_by(dotnet_rule_in_body(codes, 2), CPU_SP), 24);
	ck_assert_int_eq(size_by(dotnet_rule_in_body(codes, 900), CPU_SP), 48);
}

TEST(a_frame_of_varying_size_is_found_by_its_frame_pointer)
{
	/* push rbp; sub rsp, 512; lea rbp, [rsp + 512] */
	struct bytes codes =
		BYTES("\x01\x10\x06\xf5\x10\x0b\x20\x00\x00\x00\x08\x01\x40\x00\x01\x50");

	ck_assert_int_eq(size_by(dotnet_rule_in_body(codes, 8), CPU_SP), 528);
	ck_assert_int_eq(size_by(dotnet_rule_in_body(codes, 16), CPU_FP), 16);
}

static int32_t size_in_epilogue(struct bytes code)
{
	return size_by(dotnet_rule_in_epilogue(code, 0x1040, 0x1000, 0x1080), CPU_SP);
}

TEST(an_epilogue_ends_in_a_return_or_a_tail_call)
{
	ck_assert_int_eq(size_in_epilogue(BYTES("\x5b\x41\x5f\x5d\xc3")),
			 32); /* pop; pop; pop; ret */
	ck_assert_int_eq(size_in_epilogue(BYTES("\x5d\xff\x25\0\0\0\0")), 16); /* pop; jmp [rip] */
	ck_assert_int_eq(size_in_epilogue(BYTES("\x48\xff\xe0")), 8);	       /* rex.w jmp rax */
	ck_assert_int_eq(size_in_epilogue(BYTES("\xe9\0\1\0\0")), 8);	       /* jmp out */
	ck_assert_int_eq(size_in_epilogue(BYTES("\xeb\x10")), 0);	       /* jmp within */
	ck_assert_int_eq(size_in_epilogue(BYTES("\x41\xff\xe0")), 0); /* jmp r8, a switch */
}
