/* Where the stepper has to refuse, or to do without a table. */
#include <unistd.h>

#include "tests/unit/arch/x86_64/target.h"

static enum step step(struct code_stepper *stepper, struct mock_target *target, bool is_listed,
		      bool keeps_frame_pointer)
{
	struct cursor cursor = target_cursor(target, false);
	struct frame frame = target_frame(target, &cursor);

	if (!is_listed) {
		frame.source = FRAME_UNNAMED;
		frame.code = NULL;
	}

	enum step result = code_stepper_step(stepper, &cursor, &frame, keeps_frame_pointer);

	require(result == STEP_CALLER ? target_is_at_caller(&cursor)
				      : cursor_pc(&cursor) == target->snapshot.registers[CPU_PC],
		"stepped to %#lx", cursor_pc(&cursor));
	return result;
}

static struct mock_target *stopped_after(const struct listing_line *function, size_t lines)
{
	struct mock_target *target = mock_target_new(function);

	for (size_t i = 0; i < lines; i++)
		target_run(target, &function[i]);
	return target;
}

TEST(code_that_proves_nothing_is_not_guessed_at)
{
	static const struct listing_line function[] = {
		{ "48 29 c4", MOVES_SP, -32 }, /* sub rsp, rax */
		{ "ff e1", NO_EFFECT, 0 },     /* jmp rcx */
		{ 0 },
	};
	struct code_stepper *stepper = code_stepper_new();
	struct mock_target *target = stopped_after(function, 1);

	ck_assert_int_eq(step(stepper, target, true, false), STEP_FAILED);
	ck_assert_int_eq(step(stepper, target, false, false), STEP_FAILED);
	/* The top of the stack could be a return address, so rbp could be the caller's. */
	ck_assert_int_eq(step(stepper, target, false, true), STEP_FAILED);
	mock_target_free(target);
	code_stepper_free(stepper);
}

TEST(a_caller_must_be_mapped_and_follow_a_call)
{
	struct code_stepper *stepper = code_stepper_new();
	struct mock_target *target =
		mock_target_new((struct listing_line[]){ { .hex = "c3" }, { 0 } });
	struct cursor cursor = target_cursor(target, false);

	ck_assert(code_stepper_is_return_address(stepper, &cursor, TARGET_DECOY));
	ck_assert(!code_stepper_is_return_address(stepper, &cursor, TARGET_DECOY + 1));
	ck_assert(!code_stepper_is_return_address(stepper, &cursor, 0));
	target_write(target, TARGET_CALLER - 5, "90 90 90 90 90");
	ck_assert_int_eq(step(stepper, target, true, false), STEP_FAILED);
	mock_target_free(target);
	code_stepper_free(stepper);
}

TEST(a_stack_that_was_not_copied_ends_the_walk)
{
	struct code_stepper *stepper = code_stepper_new();
	struct mock_target *target =
		mock_target_new((struct listing_line[]){ { .hex = "c3" }, { 0 } });

	ck_assert_int_eq(step(stepper, target, true, true), STEP_CALLER);
	target->snapshot.stack[0].page_was_read = (uint8_t[]){ false };
	ck_assert_int_eq(step(stepper, target, true, true), STEP_FAILED);
	mock_target_free(target);
	code_stepper_free(stepper);
}

TEST(new_code_at_an_old_address_gets_its_own_rule)
{
	static const struct listing_line functions[][4] = {
		/* sub rsp, N; add rsp, N; ret */
		{ { "48 83 ec 08", MOVES_SP, -8 }, { .hex = "48 83 c4 08" }, { .hex = "c3" } },
		{ { "48 83 ec 28", MOVES_SP, -40 }, { .hex = "48 83 c4 28" }, { .hex = "c3" } },
	};
	struct code_stepper *stepper = code_stepper_new();

	for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
		struct mock_target *target = stopped_after(functions[i], 1);

		ck_assert_int_eq(step(stepper, target, true, false), STEP_CALLER);
		ck_assert_int_eq(step(stepper, target, false, false), STEP_CALLER);
		mock_target_free(target);
	}
	code_stepper_free(stepper);
}

TEST(the_code_copied_at_the_sample_goes_before_live_memory)
{
	static const uint8_t copied[32] = { 0xc3 }; /* ret */
	struct code_stepper *stepper = code_stepper_new();
	/* pop rax; ret */
	struct mock_target *target =
		mock_target_new((struct listing_line[]){ { .hex = "58 c3" }, { 0 } });

	target->snapshot.code =
		(struct copied_range){ TARGET_FUNCTION, sizeof(copied), copied, NULL };
	ck_assert_int_eq(step(stepper, target, false, false), STEP_CALLER);
	mock_target_free(target);
	code_stepper_free(stepper);
}

TEST_ROUNDS(a_return_that_is_too_far_away_is_not_found, 2)
{
	g_autofree char *nops = repeated(" 90", 8191 + (size_t)round);
	const struct listing_line function[] = { { nops, NO_EFFECT, 0 },
						 { "c3", NO_EFFECT, 0 },
						 { 0 } };
	struct code_stepper *stepper = code_stepper_new();
	struct mock_target *target = mock_target_new(function);

	ck_assert_int_eq(step(stepper, target, false, false), round ? STEP_FAILED : STEP_CALLER);
	mock_target_free(target);
	code_stepper_free(stepper);
}

TEST_ROUNDS(code_that_is_listed_only_after_the_exit_keeps_its_rule, 2)
{
	/* sub rsp, 8; add rsp, 8; ret */
	static const struct listing_line function[] = {
		{ "48 83 ec 08", MOVES_SP, -8 }, { .hex = "48 83 c4 08" }, { .hex = "c3" }, { 0 }
	};
	struct code_stepper *stepper = code_stepper_new();
	struct mock_target *target = stopped_after(function, 1);
	struct cursor cursor = target_cursor(target, false);

	ck_assert(code_stepper_is_return_address(stepper, &cursor, TARGET_CALLER));
	if (round)
		ck_assert_int_eq(step(stepper, target, false, false), STEP_CALLER);
	ck_assert_int_eq(ftruncate(target->process->memory_fd, 0), 0);
	ck_assert_int_eq(step(stepper, target, true, false), round ? STEP_CALLER : STEP_FAILED);
	mock_target_free(target);
	code_stepper_free(stepper);
}

/* With --unwind fp, this is all that is ever asked of the stepper. */
TEST(checks_of_return_addresses_do_not_fill_the_cache_for_ever)
{
	const uint64_t start = 0x20000000;
	const uint64_t end = start + 70000;
	struct code_stepper *stepper = code_stepper_new();
	struct mock_target *target =
		mock_target_new((struct listing_line[]){ { .hex = "c3" }, { 0 } });

	add_mapping(
		target->process,
		(struct mapping){ .start = start, .end = end, .path = "", .backing = BACKING_JIT });

	struct cursor cursor = target_cursor(target, false);

	ck_assert(code_stepper_is_return_address(stepper, &cursor, TARGET_DECOY));
	target_write(target, TARGET_DECOY - 5, "90 90 90 90");
	ck_assert(code_stepper_is_return_address(stepper, &cursor, TARGET_DECOY));
	for (uint64_t address = start + 1; address < end; address++)
		code_stepper_is_return_address(stepper, &cursor, address);
	code_stepper_trim(stepper);
	ck_assert(!code_stepper_is_return_address(stepper, &cursor, TARGET_DECOY));
	mock_target_free(target);
	code_stepper_free(stepper);
}
