/* The ways out of HotSpot's arm64 code, at each of its instructions. */
#include "tests/unit/unit.h"
#include "user/runtime/hotspot/blobs.h"
#include "user/runtime/hotspot/processor.h"
#include "user/unwind/code_reader.h"

#define CODE 0x10000
#define MARGIN 32
#define MAX_LINES 32

/* The way out before the instruction has run, as `describe` puts it. */
struct line {
	uint32_t word;
	const char *exit;
};

static const char *name_of(uint8_t number)
{
	g_autofree char *name = g_strdup_printf("x%u", number);

	return number == CPU_SP ? "sp" : kept(name);
}

/* Where the return address is, and then the caller's sp. */
static char *describe(struct exit_rule rule)
{
	g_autofree char *slot = g_strdup_printf("[%s+%d]", name_of(rule.pc_base), rule.pc_offset);

	return g_strdup_printf("%s %s+%d%s", rule.pc_is_in_memory ? slot : name_of(rule.pc_base),
			       name_of(rule.sp_base), rule.sp_offset,
			       rule.restores_fp ? " fp" : "");
}

/* Returns the size of the code. */
static size_t assemble(const struct line *lines, uint32_t *words)
{
	size_t count = 0;

	for (; lines[count].exit; count++)
		words[count] = lines[count].word;
	return count * sizeof(*words);
}

static void expect_compiled(const struct line *lines, uint64_t frame_size)
{
	uint32_t words[MAX_LINES + 2 * MARGIN] = { 0 };
	size_t size = assemble(lines, words + MARGIN);
	struct blob blob = { .verified_entry = CODE,
			     .stub_section = CODE + size,
			     .frame_size = frame_size };
	struct snapshot snapshot = { .code = { .address = CODE - MARGIN * sizeof(*words),
					       .size = sizeof(words),
					       .bytes = (uint8_t *)words } };
	struct cursor cursor = cursor_start(NULL, &snapshot);
	struct code_reader code;
	struct exit_rule rule;

	code_reader_init(&code, &cursor, NULL);
	for (size_t i = 0; lines[i].exit; i++) {
		g_autofree char *exit =
			compiled_exit_rule(&code, &blob, CODE + i * sizeof(*words), &rule)
				? describe(rule)
				: g_strdup("whole");

		require(!strcmp(exit, lines[i].exit), "line %zu has %s", i, exit);
	}
}

static void expect_interpreted(const struct line *lines, const char *description)
{
	uint32_t words[MAX_LINES];
	g_autoptr(GArray) transitions = g_array_new(FALSE, FALSE, sizeof(struct transition));
	struct codelet codelet = { .address = CODE,
				   .code = (uint8_t *)words,
				   .size = assemble(lines, words),
				   .transitions = transitions };

	transitions_find(&codelet, description);
	for (size_t i = 0; lines[i].exit; i++) {
		uint64_t pc = CODE + i * sizeof(*words);
		const struct transition *found = last_in_array_at_or_below(transitions, pc);
		g_autofree char *exit = !found || pc >= found->end ? g_strdup("whole")
					: found->has_inner_frame   ? g_strdup("inner")
								   : describe(found->rule);

		require(!strcmp(exit, lines[i].exit), "line %zu has %s", i, exit);
	}
}

TEST(a_small_frame_lowers_sp_before_it_stores_the_record)
{
	static const struct line lines[] = {
		{ 0xd503201f, "x30 sp+0" },  /* nop */
		{ 0xd14053e9, "x30 sp+0" },  /* sub x9, sp, #20, lsl #12 */
		{ 0xf900013f, "x30 sp+0" },  /* str xzr, [x9] */
		{ 0xd503231f, "x30 sp+0" },  /* paciaz */
		{ 0xd100c3ff, "x30 sp+0" },  /* sub sp, sp, #48 */
		{ 0xa9027bfd, "x30 sp+48" }, /* stp x29, x30, [sp, #32] */
		{ 0x11000420, "whole" },     /* add w0, w1, #1 */
		{ 0xa9427bfd, "whole" },     /* ldp x29, x30, [sp, #32] */
		{ 0x9100c3ff, "x30 sp+48" }, /* add sp, sp, #48 */
		{ 0xd503239f, "x30 sp+0" },  /* autiaz */
		{ 0xf941a388, "x30 sp+0" },  /* ldr x8, [x28, #832] */
		{ 0xeb2863ff, "x30 sp+0" },  /* cmp sp, x8 */
		{ 0x54000048, "x30 sp+0" },  /* b.hi #8 */
		{ 0xd65f03c0, "x30 sp+0" },  /* ret */
		{ 0x10ffff88, "x30 sp+0" },  /* adr x8, #-16 */
		{ 0xf901af88, "x30 sp+0" },  /* str x8, [x28, #856] */
		{ 0x17fffc00, "x30 sp+0" },  /* b #-4096 */
		{ 0x52800041, "whole" },     /* mov w1, #2 */
		{ 0x97fffc00, "whole" },     /* bl #-4096 */
		{ 0 },
	};

	expect_compiled(lines, 48);
}

TEST(a_large_frame_pushes_the_record_first)
{
	static const struct line lines[] = {
		{ 0xd503201f, "x30 sp+0" },	   /* nop */
		{ 0xa9bf7bfd, "x30 sp+0" },	   /* stp x29, x30, [sp, #-16]! */
		{ 0x910003fd, "[sp+8] sp+16 fp" }, /* mov x29, sp */
		{ 0xd11003ff, "[sp+8] sp+16 fp" }, /* sub sp, sp, #1024 */
		{ 0x94000400, "whole" },	   /* bl #4096 */
		{ 0x911003ff, "whole" },	   /* add sp, sp, #1024 */
		{ 0xa8c17bfd, "[sp+8] sp+16 fp" }, /* ldp x29, x30, [sp], #16 */
		{ 0x17fffc00, "x30 sp+0" },	   /* b #-4096 */
		{ 0 },
	};

	expect_compiled(lines, 1040);
}

TEST(an_entry_has_the_callers_sp_in_the_register_that_it_stores)
{
	static const struct line lines[] = {
		{ 0x927ced1f, "x30 x13+0" },	    /* and sp, x8, #-16 */
		{ 0xa9ba5bf4, "x30 x13+0" },	    /* stp x20, x22, [sp, #-96]! */
		{ 0xa90333ff, "x30 x13+0" },	    /* stp xzr, x12, [sp, #48] */
		{ 0xa9057bfd, "x30 x13+0" },	    /* stp x29, x30, [sp, #80] */
		{ 0x910143fd, "x30 x13+0" },	    /* add x29, sp, #80 */
		{ 0xa90437ff, "[x29+8] x13+0 fp" }, /* stp xzr, x13, [sp, #64] */
		{ 0xd61f0120, "whole" },	    /* br x9 */
		{ 0 },
	};

	expect_interpreted(lines, "method entry point (kind = zerolocals)");
}

TEST(a_frameless_entry_keeps_its_return_address_across_a_call)
{
	static const struct line lines[] = {
		{ 0xfd400280, "x30 x13+0" }, /* ldr d0, [x20] */
		{ 0x910001bf, "x30 x13+0" }, /* mov sp, x13 */
		{ 0xaa1e03f3, "x30 sp+0" },  /* mov x19, x30 */
		{ 0xd63f0100, "x19 sp+0" },  /* blr x8 */
		{ 0xd61f0260, "x19 sp+0" },  /* br x19 */
		{ 0 },
	};

	expect_interpreted(lines, "method entry point (kind = java_lang_math_sin)");
}

TEST(an_exception_leaves_a_frame_and_then_pushes_its_return_address)
{
	static const struct line lines[] = {
		{ 0xf85f83a9, "whole" },	  /* ldur x9, [x29, #-8] */
		{ 0x910003bf, "whole" },	  /* mov sp, x29 */
		{ 0xa8c17bfd, "[sp+8] x9+0 fp" }, /* ldp x29, x30, [sp], #16 */
		{ 0xaa0903f4, "x30 x9+0" },	  /* mov x20, x9 */
		{ 0x927cee9f, "x30 x9+0" },	  /* and sp, x20, #-16 */
		{ 0xa9bf7be0, "x30 sp+0" },	  /* stp x0, x30, [sp, #-16]! */
		{ 0xa9bf33e8, "[sp+8] sp+16" },	  /* stp x8, x12, [sp, #-16]! */
		{ 0xd63f0100, "[sp+24] sp+32" },  /* blr x8 */
		{ 0xa8c133e8, "[sp+24] sp+32" },  /* ldp x8, x12, [sp], #16 */
		{ 0xa8c17be0, "[sp+8] sp+16" },	  /* ldp x0, x30, [sp], #16 */
		{ 0xd61f0020, "x30 sp+0" },	  /* br x1 */
		{ 0xd503201f, "whole" },	  /* nop */
		{ 0 },
	};

	expect_interpreted(lines, "throw exception entrypoints");
}

TEST(the_record_of_a_barrier_is_not_taken_for_an_exit)
{
	static const struct line lines[] = {
		{ 0xa9bf7bfd, "whole" }, /* stp x29, x30, [sp, #-16]! */
		{ 0x910003fd, "whole" }, /* mov x29, sp */
		{ 0xd63f0100, "inner" }, /* blr x8 */
		{ 0x910003bf, "inner" }, /* mov sp, x29 */
		{ 0xa8c17bfd, "inner" }, /* ldp x29, x30, [sp], #16 */
		{ 0x927ced1f, "whole" }, /* and sp, x8, #-16 */
		{ 0 },
	};

	expect_interpreted(lines, "aaload");
}

TEST(an_adapter_pushes_registers_around_the_frame_of_a_barrier)
{
	static const struct line lines[] = {
		{ 0xd10083ff, "x30 sp+0" },	     /* sub sp, sp, #32 */
		{ 0xd61f0100, "x30 sp+32" },	     /* br x8 */
		{ 0xa9bf7fea, "x30 sp+0" },	     /* stp x10, xzr, [sp, #-16]! */
		{ 0xa9bf7bfd, "x30 sp+16" },	     /* stp x29, x30, [sp, #-16]! */
		{ 0x910003fd, "x30 sp+32" },	     /* mov x29, sp */
		{ 0xa9bf33e8, "[x29+8] x29+32 fp" }, /* stp x8, x12, [sp, #-16]! */
		{ 0x910003bf, "[x29+8] x29+32 fp" }, /* mov sp, x29 */
		{ 0xa8c17bfd, "[x29+8] x29+32 fp" }, /* ldp x29, x30, [sp], #16 */
		{ 0xa8c17fea, "x30 sp+16" },	     /* ldp x10, xzr, [sp], #16 */
		{ 0x910003f3, "x30 sp+0" },	     /* mov x19, sp */
		{ 0xd10043ff, "x30 x19+0" },	     /* sub sp, sp, #16 */
		{ 0xd61f0100, "x30 x19+0" },	     /* br x8 */
		{ 0 },
	};
	uint32_t words[MAX_LINES];
	struct code_reader code = { .process = process_new(0, NULL) };
	struct blob blob = { 0 };

	code.process->memory_fd = text_file("");
	append_bytes(code.process->memory_fd, words, assemble(lines, words));
	for (size_t i = 0; lines[i].exit; i++) {
		g_autofree char *exit =
			describe(adapter_exit_rule(&code, &blob, i * sizeof(*words)));

		require(!strcmp(exit, lines[i].exit), "line %zu has %s", i, exit);
	}
	process_unref(code.process);
}
