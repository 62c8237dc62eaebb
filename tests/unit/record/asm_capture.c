/* The limits on the code that --asm keeps, over a process whose code is nothing but calls. */
#include "user/record/asm_capture.h"

#include <unistd.h>

#include "tests/unit/profile/profiles.h"
#include "user/profile/code_versions.h"

#define MEMORY_SIZE (16 * MIB)
#define CALL "\xe8\x01\x01\x81\x01" /* to some 24 MiB further on */
#define CALL_SIZE (sizeof(CALL) - 1)
#define CALL_COUNT 1024
#define TABLE "1000000 1000000 callee\n"

struct target {
	struct process *process;
	struct symbolizer *symbolizer;
};

static struct target open_target(void)
{
	g_autofree char *calls = repeated(CALL, CALL_COUNT);
	struct process *process = process_new(0, NULL);
	struct live_table *table = live_table_new(text_file(TABLE), TABLE_PERF_MAP, "map", false);

	process->memory_fd = text_file(calls);
	ck_assert_int_eq(ftruncate(process->memory_fd, MEMORY_SIZE), 0);
	add_mapping(process,
		    (struct mapping){ .end = GIB, .path = "//anon", .backing = BACKING_JIT });
	live_table_refresh(table, MIB);
	jit_tables_add(process, table);
	live_table_unref(table);
	return (struct target){ process,
				symbolizer_new(cpu_profile_new(), (struct kernel_namer){ 0 },
					       debug_names_new(false, DWARF_OF_NONE)) };
}

static void close_target(struct target target)
{
	struct debug_names *debug_names = target.symbolizer->debug_names;

	profile_free(symbolizer_finish(target.symbolizer, 0));
	debug_names_free(debug_names);
	process_unref(target.process);
}

/* Samples a function that starts at one of the calls. */
static const struct code_version *sample(struct target target, size_t call, size_t size)
{
	uint64_t start = call * CALL_SIZE;
	g_autofree struct inline_chain *site = inline_chain_new(tier_unknown(), start, 1);
	struct frame frame = { .source = FRAME_RUNTIME, .address = start, .site = site };
	struct snapshot snapshot = {
		.moment.time = clock_now(CLOCK_MONOTONIC),
		.registers[CPU_PC] = start,
		.code = { start, CALL_SIZE, (const uint8_t *)CALL, NULL },
	};
	struct cursor leaf = cursor_start(target.process, &snapshot);
	const struct profile *profile = target.symbolizer->profile;

	site->functions[0].name = "caller";
	site->code_start = start;
	site->code_size = size;
	keep_code_of_leaf(target.symbolizer, &leaf, &frame);
	return profile_version(
		profile,
		profile_location(profile, symbolize_frame(target.symbolizer, &frame))->version);
}

TEST(huge_code_is_not_kept)
{
	struct target target = open_target();

	ck_assert_ptr_nonnull(sample(target, 0, MIB)->bytes);
	ck_assert_ptr_null(sample(target, 1, MIB + 1)->bytes);
	close_target(target);
}

TEST(only_the_first_calls_are_named)
{
	struct target target = open_target();

	ck_assert_uint_eq(sample(target, 0, 511 * CALL_SIZE)->targets->len, 511);
	ck_assert_uint_eq(sample(target, 1, 513 * CALL_SIZE)->targets->len, 512);
	close_target(target);
}

TEST(the_kept_code_is_bounded)
{
	struct target target = open_target();

	for (size_t i = 0; i < 128; i++)
		require(sample(target, i, MIB)->bytes, "version %zu was not kept", i);
	ck_assert_ptr_null(sample(target, 128, CALL_SIZE)->bytes);
	close_target(target);
}
