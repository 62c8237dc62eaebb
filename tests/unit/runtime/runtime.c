#include "tests/unit/unit.h"
#include "user/runtime/runtime_set.h"

extern const struct runtime postgresql_runtime, pypy_runtime, julia_runtime, mono_runtime;

static void map_runtime(struct process *process, const struct runtime *runtime)
{
	uint64_t start = ++process->mappings_version * MIB;
	struct mapped_file file = { .references = 1 };

	file_runtime_set(&file, runtime);
	add_mapping(process, (struct mapping){ .start = start,
					       .end = start + MIB,
					       .path = "/library",
					       .backing = BACKING_ELF,
					       .file = g_memdup2(&file, sizeof(file)) });
}

TEST(a_fifth_runtime_is_not_recognised)
{
	/* Each would be the main one among those before it. */
	static const struct runtime unlisted = { .name = "unlisted" };
	static const struct runtime *const runtimes[] = {
		&unlisted, &postgresql_runtime, &pypy_runtime, &julia_runtime, &mono_runtime,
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

static bool want_state(void *state, struct process *process G_GNUC_UNUSED,
		       struct probe_config *config)
{
	config->words[0] = GPOINTER_TO_SIZE(state);
	return state;
}

TEST(each_runtime_in_a_process_gets_its_own_probe)
{
	const struct runtime host = { .configure_probe = want_state, .probe = PROBE_HOTSPOT };
	const struct runtime guest = { .configure_probe = want_state, .probe = PROBE_V8 };
	const struct runtime starting = { .configure_probe = want_state, .probe = PROBE_GO };
	struct runtime_set set = {
		.instances = { { .runtime = &host, .state = GSIZE_TO_POINTER(7) },
			       { .runtime = &guest, .state = GSIZE_TO_POINTER(9) },
			       { .runtime = &starting } },
		.count = 3
	};
	struct probe_configs probes;

	runtime_set_configure_probes(&set, NULL, &probes);
	ck_assert_uint_eq(probes.active, 1 << PROBE_HOTSPOT | 1 << PROBE_V8);
	ck_assert_uint_eq(probes.of[PROBE_HOTSPOT].words[0], 7);
	ck_assert_uint_eq(probes.of[PROBE_V8].words[0], 9);
}

static int loads;
static int samples;

static void *count_load(struct mapped_file *file G_GNUC_UNUSED)
{
	loads++;
	return g_strdup("layout");
}

static void *check_layout(struct process *process G_GNUC_UNUSED,
			  const struct mapping *mapping G_GNUC_UNUSED, const void *loaded)
{
	ck_assert_str_eq(loaded, "layout");
	return NULL;
}

static void count_sample(void *state G_GNUC_UNUSED, const struct snapshot *snapshot G_GNUC_UNUSED)
{
	samples++;
}

TEST(a_file_is_loaded_once_and_samples_of_one_instant_each_begin)
{
	const struct runtime runtime = { .load = count_load,
					 .attach = check_layout,
					 .begin_sample = count_sample };
	struct process *processes[] = { process_new(0, NULL), process_new(0, NULL) };
	struct unwinder *unwinder = unwinder_new();

	map_runtime(processes[0], &runtime);
	address_space_inherit(&processes[1]->space, &processes[0]->space, UINT64_MAX);
	for (size_t i = 0; i < G_N_ELEMENTS(processes); i++) {
		struct runtime_set set = { 0 };

		runtime_set_detect(&set, processes[i]);
		for (int sample = 0; sample < 2; sample++)
			runtime_set_unwind(&set, unwinder, processes[i],
					   &(struct snapshot){ .moment.time = 1 });
		runtime_set_clear(&set);
		process_unref(processes[i]);
	}
	ck_assert_int_eq(loads, 1);
	ck_assert_int_eq(samples, 4);
	unwinder_free(unwinder);
}
