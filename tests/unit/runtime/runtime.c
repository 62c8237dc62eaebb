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

static void want_word(void *state G_GNUC_UNUSED, struct process *process G_GNUC_UNUSED,
		      struct runtime_probe *probe)
{
	*probe = (struct runtime_probe){ .kind = PROBE_WORD, .word_address = 64 };
}

static void want_classes(void *state G_GNUC_UNUSED, struct process *process G_GNUC_UNUSED,
			 struct runtime_probe *probe)
{
	probe->hotspot.class_name = 24;
}

static void want_frames(void *state G_GNUC_UNUSED, struct process *process G_GNUC_UNUSED,
			struct runtime_probe *probe)
{
	*probe = (struct runtime_probe){ .kind = PROBE_V8_FRAMES };
}

static const struct runtime guest = { .name = "guest", .plan_probe = want_frames };

TEST(a_runtime_that_gets_no_probe_is_warned_of_once)
{
	const struct runtime host = { .name = "host", .plan_probe = want_word };
	struct runtime_set set = { .instances = { { .runtime = &host }, { .runtime = &guest } },
				   .count = 2 };
	struct process *process = process_new(0, NULL);

	for (int i = 0; i < 2; i++) {
		struct runtime_probe probe = runtime_set_probe(&set, process);

		ck_assert_uint_eq(probe.kind, PROBE_WORD);
		ck_assert_uint_eq(probe.word_address, 64);
	}
	ck_assert_uint_eq(process->warnings->len, 1);
	ck_assert_ptr_nonnull(strstr(process->warnings->pdata[0], "frames of guest"));
	process_unref(process);
}

TEST(a_second_runtimes_probe_keeps_the_firsts_class_layout)
{
	const struct runtime host = { .name = "host", .plan_probe = want_classes };
	struct runtime_set set = { .instances = { { .runtime = &host }, { .runtime = &guest } },
				   .count = 2 };
	struct process *process = process_new(0, NULL);
	struct runtime_probe probe = runtime_set_probe(&set, process);

	ck_assert_uint_eq(probe.kind, PROBE_V8_FRAMES);
	ck_assert_uint_eq(probe.hotspot.class_name, 24);
	ck_assert_uint_eq(process->warnings->len, 0);
	process_unref(process);
}
