/* Each listing says where the caller is before each instruction. Every rule must agree. */
#include "tests/unit/unit.h"
#include "user/arch/arch.h"

#define START 0x10000
#define CALLERS_SP 0x7000000
#define IN_LR 0
#define RET 0xd65f03c0

struct line {
	uint32_t word;
	int32_t depth;	     /* of sp below the caller's */
	int32_t return_slot; /* below the caller's sp, or IN_LR */
	int32_t frame;	     /* x29 below the caller's sp, or 0 while it is the caller's */
};

struct listing {
	struct machine_code code;
	uint32_t words[16];
	size_t count;
};

static const uint8_t *code_at(struct machine_code *code, uint64_t address,
			      size_t wanted G_GNUC_UNUSED, size_t *size)
{
	const struct listing *listing = (struct listing *)code;
	uint64_t offset = MIN(address - START, listing->count * sizeof(uint32_t));

	*size = listing->count * sizeof(uint32_t) - offset;
	return (const uint8_t *)listing->words + offset;
}

#define LISTING(...)                                                                               \
	((struct listing){ .code.at = code_at,                                                     \
			   .words = { __VA_ARGS__ },                                               \
			   .count = sizeof((uint32_t[]){ __VA_ARGS__ }) / sizeof(uint32_t) })

static int64_t place_of(const struct rule *rule, const struct rule_value *value,
			const struct line *at)
{
	bool is_from_cfa = value->base == BASE_CFA;
	unsigned int base = is_from_cfa ? rule->cfa.base : value->base;

	require(base == CPU_SP || (base == CPU_FP && at->frame), "register %u is no base", base);
	return (int64_t)CALLERS_SP - (base == CPU_SP ? at->depth : at->frame) + value->offset +
	       (is_from_cfa ? rule->cfa.offset : 0);
}

/* The first value of a rule is the pc. Once it is in both places, either will do. */
static void expect_caller(struct rule *rule, const struct line *at, bool is_in_link)
{
	require(rule && !rule->loses_sp, "no exact rule before %08x", at->word);
	ck_assert_int_eq(place_of(rule, &rule->cfa, at), CALLERS_SP);
	if (rule->values[0].in_memory)
		ck_assert_int_eq(place_of(rule, &rule->values[0], at),
				 CALLERS_SP - at->return_slot);
	else
		require(is_in_link && rule->values[0].base == CPU_LR, "a stale x30 before %08x",
			at->word);
	rule_free(rule);
}

static const struct line functions[][10] = {
	{
		{ 0xd503233f, 0, IN_LR, 0 }, /* paciasp */
		{ 0xa9bd7bfd, 0, IN_LR, 0 }, /* stp x29, x30, [sp, #-48]! */
		{ 0x910003fd, 48, 40, 0 },   /* mov x29, sp */
		{ 0xf9000bf3, 48, 40, 48 },  /* str x19, [sp, #16] */
		{ 0x94000400, 48, 40, 48 },  /* bl */
		{ 0xf9400bf3, 48, 40, 48 },  /* ldr x19, [sp, #16] */
		{ 0xa8c37bfd, 48, 40, 48 },  /* ldp x29, x30, [sp], #48 */
		{ 0xd65f0bff, 0, IN_LR, 0 }, /* retaa */
	},
	{
		{ 0xb4000080, 0, IN_LR, 0 }, /* cbz x0, to the ret */
		{ 0xf81f0ffe, 0, IN_LR, 0 }, /* str x30, [sp, #-16]! */
		{ 0xd63f0020, 16, 16, 0 },   /* blr x1 */
		{ 0xf84107fe, 16, 16, 0 },   /* ldr x30, [sp], #16 */
		{ RET, 0, IN_LR, 0 },
	},
	{
		{ 0xa9bf7bfd, 0, IN_LR, 0 }, /* stp x29, x30, [sp, #-16]! */
		{ 0x910003fd, 16, 8, 0 },    /* mov x29, sp */
		{ 0xcb2063ff, 16, 8, 16 },   /* sub sp, sp, x0 */
		{ 0xd63f0020, 112, 8, 16 },  /* blr x1 */
		{ 0x910003bf, 112, 8, 16 },  /* mov sp, x29 */
		{ 0xa8c17bfd, 16, 8, 16 },   /* ldp x29, x30, [sp], #16 */
		{ RET, 0, IN_LR, 0 },
	},
};

TEST_ROUNDS(both_ends_of_a_function_lead_to_its_caller, G_N_ELEMENTS(functions))
{
	const struct line *lines = functions[round];
	struct listing listing = { .code.at = code_at };

	for (; lines[listing.count].word; listing.count++)
		listing.words[listing.count] = lines[listing.count].word;
	for (size_t i = 0; i < listing.count; i++) {
		uint64_t pc = START + i * sizeof(uint32_t);
		uint64_t end = START + listing.count * sizeof(uint32_t);
		bool is_in_link = lines[i].return_slot == IN_LR;

		expect_caller(arch_rule_from_prologue(&listing.code, START, end, pc), &lines[i],
			      is_in_link);
		expect_caller(arch_rule_from_epilogue(&listing.code, pc, end, false), &lines[i],
			      is_in_link);
	}
}

TEST(a_large_frame_has_its_size_in_a_register)
{
	/* mov x12, #0x1230; sub sp, sp, x12; str x30, [sp, #8]; blr x1 */
	struct listing listing = LISTING(0xd282460c, 0xcb2c63ff, 0xf90007fe, 0xd63f0020, RET);

	expect_caller(arch_rule_from_prologue(&listing.code, START, START + 20, START + 16),
		      &(struct line){ .depth = 0x1230, .return_slot = 0x1228 }, false);
}

TEST(a_plt_returns_through_its_target)
{
	/* stp x16, x30, [sp, #-16]!; adrp x16; ldr x17, [x16, #8]; add x16, x16, #8; br x17 */
	struct listing head = LISTING(0xa9bf7bf0, 0x90000010, 0xf9400611, 0x91002210, 0xd61f0220);
	struct listing entry = LISTING(0x90000010, 0xf9400611, 0x91002210, 0xd61f0220);
	struct listing dispatch = LISTING(0xf9400611, 0xd61f0220);

	for (uint64_t i = 0; i < head.count; i++)
		expect_caller(arch_rule_from_epilogue(&head.code, START + 4 * i, 0, false),
			      &(struct line){ .depth = i ? 16 : 0 }, true);
	for (uint64_t i = 0; i < entry.count; i++)
		expect_caller(arch_rule_from_epilogue(&entry.code, START + 4 * i, 0, false),
			      &(struct line){ 0 }, true);
	ck_assert_ptr_null(arch_rule_from_epilogue(&dispatch.code, START, 0, false));
}

TEST(the_link_register_is_used_only_while_nothing_has_written_it)
{
	/* fmov, umov, ldaddal, ldxr, casal, mrs, adr, ldr, csel and cntd, to x30; and a bl */
	static const uint32_t writers[] = { 0x9e66001e, 0x0e043c1e, 0xf8e0003e, 0xc85f7c3e,
					    0xc8fefc20, 0xd53bd05e, 0x1000001e, 0x5800001e,
					    0x9a81001e, 0x04e0e3fe, 0x94000400 };
	/* fmov v30, ldr q30, fmov d30, prfm #30, cmp x30, str x30 */
	static const uint32_t others[] = { 0x6f03f61e, 0x3dc0003e, 0x9e67001e,
					   0xf980003e, 0xf10007df, 0xf900003e };

	for (size_t i = 0; i < G_N_ELEMENTS(writers); i++) {
		struct listing listing = LISTING(writers[i], RET);

		require(!arch_rule_from_prologue(&listing.code, START, START + 8, START + 4),
			"%08x was missed", writers[i]);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
		struct listing listing = LISTING(others[i], RET);

		expect_caller(arch_rule_from_prologue(&listing.code, START, START + 8, START + 4),
			      &(struct line){ 0 }, true);
	}
}

TEST(the_frame_of_a_tail_callee_is_not_taken_for_the_sampled_one)
{
	/* ldp x29, x30, [sp], #48; and then stp x29, x30, [sp, #-16]!; ldp x29, x30, [sp], #16 */
	struct listing listing = LISTING(0xa8c37bfd, 0xa9bf7bfd, 0xa8c17bfd, RET);

	ck_assert_ptr_null(arch_rule_from_epilogue(&listing.code, START, 0, false));
}

TEST(dropping_a_varying_number_of_arguments_loses_sp)
{
	/* mov sp, x29; ldp x29, x30, [sp], #16; add sp, sp, x3, lsl #3 */
	struct listing listing = LISTING(0x910003bf, 0xa8c17bfd, 0x8b236fff, RET);
	struct rule *rule = arch_rule_from_epilogue(&listing.code, START, 0, true);

	ck_assert(rule && rule->loses_sp && rule_has_same_cfa(rule, &arch_frame_pointer_rule));
	rule_free(rule);
}

TEST(a_signal_handler_returns_to_no_function)
{
	/* mov x8, #139; svc #0 */
	struct listing listing = LISTING(0xd2801168, 0xd4000001, RET);
	struct rule *rule = arch_rule_from_sigreturn(&listing.code, START + 4);

	ck_assert(rule && rule->is_signal_frame);
	ck_assert_ptr_null(arch_rule_from_epilogue(&listing.code, START, 0, false));
	ck_assert_ptr_null(arch_rule_from_prologue(&listing.code, START, START + 12, START + 4));
	rule_free(rule);
}

TEST(a_signature_is_stripped)
{
	ck_assert_uint_eq(arch_code_address(0x0035000000401234), 0x401234);
}
