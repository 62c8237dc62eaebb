#include "tests/unit/arch/x86_64/target.h"
#include "user/runtime/hotspot/x86_64/partial_frames.h"

/* The adapter fills the whole buffer that it is read into, so ASan sees a search beyond it. */
TEST_ROUNDS(an_adapter_is_searched_only_as_far_as_it_was_read, 3)
{
	static const char *const starts[] = {
		"90", "48 8b 04 24",	      /* mov rax, [rsp] */
		"48 8b 04 24 48 83 e4 f0 50", /* and then: and rsp, -16; push rax */
	};
	struct mock_target *target =
		mock_target_new((struct listing_line[]){ { .hex = starts[round] }, { 0 } });
	struct blob blob = { .address = TARGET_FUNCTION,
			     .code = TARGET_FUNCTION,
			     .identity.size = 16 * KIB };
	struct code_reader code = { .process = target->process };
	struct exit_rule rule = adapter_exit_rule(&code, &blob, TARGET_FUNCTION + 8);

	ck_assert_int_eq(rule.pc_base, round == 2 ? CPU_AX : CPU_SP);
	mock_target_free(target);
}
