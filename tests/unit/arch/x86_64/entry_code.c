#include "tests/unit/arch/x86_64/target.h"
#include "user/unwind/code_reader.h"

struct listing {
	struct mock_target *target;
	struct frame frame;
	struct code_reader reader;
	uint64_t pc;
};

/* The pc is between the two parts, and a ret comes before the first. */
static void assemble(struct listing *listing, const char *before, const char *after)
{
	struct mock_target *target = mock_target_new((struct listing_line[]){ { 0 } });
	struct cursor cursor = target_cursor(target, false);

	listing->target = target;
	listing->frame = (struct frame){ .source = FRAME_UNNAMED };
	listing->pc = TARGET_FUNCTION + target_write(target, TARGET_FUNCTION, before);
	target_write(target, TARGET_FUNCTION - 1, "c3");
	target_write(target, listing->pc, after);
	code_reader_init(&listing->reader, &cursor, &listing->frame);
}

/* With the return address; 0 if there is no rule. */
static int frame_size(const char *before)
{
	struct listing listing;

	assemble(&listing, before, "cc");

	struct rule *rule = arch_rule_from_nearest_prologue(&listing.reader.code, listing.pc);
	int size = rule ? rule->cfa.offset : 0;

	rule_free(rule);
	mock_target_free(listing.target);
	return size;
}

static bool holds(enum code_trait trait, const char *before, const char *after)
{
	struct listing listing;

	assemble(&listing, before, after);

	bool result = arch_code_traits(&listing.reader.code, listing.pc) & trait;

	mock_target_free(listing.target);
	return result;
}

TEST(a_prologue_is_found_without_a_symbol)
{
	/* push rbp; push rbx; sub rsp, 8; call rbx */
	ck_assert_int_eq(frame_size("55 53 48 83 ec 08 ff d3"), 32);
}

TEST(the_end_of_a_prologue_is_not_taken_for_all_of_it)
{
	/* call; nop; push rbp; push rbx; mov rbx, rdi; sub rsp, 8; call rbx. ff 90 is a call too.
	 */
	ck_assert_int_eq(frame_size("e8 21 b5 fa ff 90 55 53 48 89 fb 48 83 ec 08 ff d3"), 32);
}

TEST(pushed_arguments_are_no_prologue)
{
	/* push rbx; call rax; push rsi; push rdi; call rbx */
	ck_assert_int_eq(frame_size("53 ff d0 56 57 ff d3"), 32);
}

TEST_ROUNDS(a_prologue_that_is_too_far_away_is_not_found, 2)
{
	g_autoptr(GString) code = g_string_new("53"); /* push rbx */

	for (int i = 0; i < (round ? 2100 : 2000); i++)
		g_string_append(code, " 31 d2"); /* xor edx, edx */
	ck_assert_int_eq(frame_size(code->str), round ? 0 : 16);
}

TEST(an_endless_leaf_is_found_from_its_call)
{
	struct listing listing;

	/* call 1f; hlt; 1: inc eax; jmp 1b */
	assemble(&listing, "e8 01 00 00 00 f4 ff c0", "eb fc");

	struct rule *rule =
		arch_rule_from_call(&listing.reader.code, TARGET_FUNCTION + 5, listing.pc);

	ck_assert_ptr_nonnull(rule);
	ck_assert_int_eq(rule->cfa.offset, 8);
	ck_assert_ptr_null(
		arch_rule_from_call(&listing.reader.code, TARGET_FUNCTION + 6, listing.pc));
	rule_free(rule);
	mock_target_free(listing.target);
}

TEST(a_thread_starts_between_clone_and_exit)
{
	/* mov al, NUMBER; syscall; test eax, eax; jne; call r9 */
	const char *after_clone = "b0 38 0f 05 85 c0 75 0f 41 ff d1";
	const char *after_fork = "b0 39 0f 05 85 c0 75 0f 41 ff d1";
	const char *exits = "b0 3c 0f 05"; /* mov al, 60; syscall */

	ck_assert(holds(CODE_STARTS_THREAD, after_clone, exits));
	ck_assert(!holds(CODE_STARTS_THREAD, after_clone, "c3"));
	ck_assert(!holds(CODE_STARTS_THREAD, after_fork, exits));
	ck_assert(holds(CODE_FOLLOWS_CLONE, "b8 b3 01 00 00 0f 05", "c3"));
	ck_assert(!holds(CODE_FOLLOWS_CLONE, after_clone, "c3"));
}

TEST(a_trampoline_only_calls)
{
	/* mov rdi, r12; call rbx; ud2 */
	ck_assert(holds(CODE_IS_TRAMPOLINE, "4c 89 e7 ff d3", "0f 0b"));
	/* push rbx; call rbx; ud2 */
	ck_assert(!holds(CODE_IS_TRAMPOLINE, "53 ff d3", "0f 0b"));
	/* call; ret */
	ck_assert(!holds(CODE_IS_TRAMPOLINE, "e8 00 01 00 00", "c3"));
}

static bool is_sigreturn(const char *code)
{
	struct listing listing;

	assemble(&listing, "90", code);

	bool result = arch_is_sigreturn(&listing.reader.code, listing.pc);

	mock_target_free(listing.target);
	return result;
}

TEST(only_rt_sigreturn_ends_a_handler)
{
	/* mov rax, NUMBER; syscall */
	ck_assert(is_sigreturn("48 c7 c0 0f 00 00 00 0f 05"));
	ck_assert(is_sigreturn("b8 0f 00 00 00 0f 05"));
	ck_assert(!is_sigreturn("48 c7 c0 0e 00 00 00 0f 05"));
}
