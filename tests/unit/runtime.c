#include "tests/unit/unit.h"
#include "user/runtime/runtimes.h"

static void map_runtime(struct process *process, const struct runtime *runtime)
{
	uint64_t start = ++process->mappings_version * MIB;
	struct mapped_file file = { .references = 1, .runtime_is_known = true, .runtime = runtime };

	add_mapping(process, (struct mapping){ .start = start,
					       .end = start + MIB,
					       .path = "/library",
					       .backing = BACKING_ELF,
					       .file = g_memdup2(&file, sizeof(file)) });
}

TEST(a_fifth_runtime_is_not_recognised)
{
	/* Each would be the main one among those before it. */
	static const struct runtime *const runtimes[] = {
		&cpython_runtime, &postgresql_runtime, &luajit_runtime,
		&pypy_runtime,	  &mono_runtime,
	};
	struct process *process = process_new(0, NULL);
	struct runtime_set set = { 0 };

	for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++) {
		map_runtime(process, runtimes[i]);
		runtime_set_detect(&set, process);
		ck_assert_uint_eq(set.count, MIN(i + 1, 4));
		ck_assert_ptr_eq(runtime_set_main(&set), runtimes[MIN(i, 3)]);
	}
	runtime_set_clear(&set);
	process_unref(process);
}
