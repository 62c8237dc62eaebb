#include "tests/unit/profile/profiles.h"
#include "user/format/stats/stats.h"
#include "user/profile/summary.h"

TEST(equal_things_are_stored_once)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	char name[] = "go";
	uint32_t function = profile_add_function(profile, (struct function){ .name = "go" });

	ck_assert_uint_eq(
		profile_add_function(profile, (struct function){ .name = name, .raw_name = name }),
		function);
	ck_assert_uint_ne(
		profile_add_function(profile, (struct function){ .name = name, .file = "a.js" }),
		function);
	ck_assert_uint_eq(add_process(profile, 1, name), add_process(profile, 1, "go"));
	ck_assert_uint_ne(add_process(profile, 1, name), add_process(profile, 2, name));
}

TEST(memory_follows_distinct_stacks_and_not_samples)
{
	const uint32_t depth = 5000;
	g_autoptr(profile_t) profile = cpu_profile_new();
	uint32_t thread = add_process(profile, 1, "app");
	uint32_t location = profile_add_marker(profile, "descend");

	for (int pass = 0; pass < 3; pass++) {
		for (uint32_t i = 0, stack = EMPTY_STACK; i < depth; i++) {
			stack = profile_add_call(profile, stack, location);
			profile_add_sample(profile, (struct sample){ .stack = stack,
								     .thread = thread,
								     .count = 1,
								     .value = i });
		}
	}
	ck_assert_uint_eq(intern_table_count(&profile->stacks), depth + 1);
	ck_assert_uint_eq(profile_sample_count(profile), depth);
	for (uint32_t i = 0; i < depth; i++)
		require(profile_sample(profile, i)->count == 3 &&
				profile_sample(profile, i)->value == 3 * i,
			"sample %u", i);
}

TEST(a_module_is_known_by_its_name_alone)
{
	static const struct {
		const char *name;
		enum module_kind kind;
		const char *tier;
	} modules[] = {
		{ "/bin/app", MODULE_NATIVE, NULL },
		{ "[vdso]", MODULE_NATIVE, NULL },
		{ "[kernel.kallsyms]_text", MODULE_KERNEL, NULL },
		{ "[jit:v8:maglev]", MODULE_JIT, "maglev" },
		{ "[jit:future:tier]", MODULE_JIT, "jit" },
		{ "[jit:", MODULE_JIT, "jit" },
	};
	g_autoptr(profile_t) profile = cpu_profile_new();

	for (size_t i = 0; i < G_N_ELEMENTS(modules); i++) {
		const struct module *module = profile_module(
			profile,
			profile_add_module(profile, (struct module){ .name = modules[i].name }));

		ck_assert_int_eq(module->kind, modules[i].kind);
		ck_assert_pstr_eq(module->tier ? module->tier->name : NULL, modules[i].tier);
	}
}

TEST(a_runtime_that_is_found_late_stays_with_its_thread)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	uint32_t thread = profile_add_thread(profile, (struct thread){ .pid = 1 });

	profile_add_thread(profile, (struct thread){ .pid = 1, .runtime = "v8" });
	profile_add_thread(profile, (struct thread){ .pid = 1 });
	ck_assert_str_eq(profile_thread(profile, thread)->runtime, "v8");
}

TEST(flaws_are_counted_once_a_sample)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	uint32_t thread = add_process(profile, 1, "app");

	add_stack(profile, thread, 5, FRAMES("main", "go"));
	add_stack(profile, thread, 1, FRAMES(TRUNCATED_NAME, UNNAMED_JIT_NAME));
	add_stack(profile, add_process(profile, 2, "app"), 2,
		  FRAMES("main", UNNAMED_JIT_NAME, UNNAMED_JIT_NAME, "go"));
	profile->quality.lost = 4;
	profile->quality.ambiguous = 2;

	g_autofree char *line = quality_line(profile);
	const char *json = rendered(stats_write, profile, (struct render_options){ 0 });

	ck_assert_str_eq(line, "8 samples, 87.5% whole, 62.5% named, 4 lost, 2 ambiguous");
	assert_contains(json, "{\n  \"samples\": 8,");
	assert_contains(json, "\"truncated\": 1,");
	assert_contains(json, "\"unnamed\": 3,");
	assert_contains(json, "\"processes\": 2,");
}

TEST(only_a_flawless_share_is_100_percent)
{
	ck_assert_double_eq(percent_good(0, 1000000), 100);
	ck_assert_double_eq_tol(percent_good(1, 1000000), 99.9, 0.001);
	ck_assert_double_eq(percent(0, 0), 0);
}
