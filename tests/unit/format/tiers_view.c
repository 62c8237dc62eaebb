#include "tests/unit/profile/profiles.h"
#include "user/format/tiers/tiers.h"
#include "user/profile/code_versions.h"

/* Each call is another compiled version. */
static void add_leaf(struct profile *profile, const char *tier, uint64_t start_line,
		     const char *const *inner_first)
{
	uint32_t module = profile_add_jit_module(profile, tier_find("hotspot", tier));
	uint32_t location = profile_add_location(profile, module, profile->locations->len);
	struct source_line lines[2] = { 0 };
	size_t count = 0;

	for (; inner_first[count]; count++)
		lines[count].function = profile_add_function(
			profile,
			(struct function){ .name = inner_first[count], .start_line = start_line });
	profile_set_lines(profile, location, lines, count);
	profile_set_version(
		profile, location,
		(struct code_version){ .start = location, .size = 1, .module = module });
	profile_add_sample(
		profile, (struct sample){ .stack = profile_add_call(profile, EMPTY_STACK, location),
					  .thread = add_process(profile, 1, "java"),
					  .count = 1,
					  .value = TEST_PERIOD });
}

TEST(a_function_inlined_by_the_optimiser_did_not_stay_low)
{
	g_autoptr(profile_t) profile = cpu_profile_new();

	add_leaf(profile, "c1", 1, FRAMES("stuck"));
	add_leaf(profile, "c1", 1, FRAMES("small"));
	add_leaf(profile, "c2", 1, FRAMES("small", "caller"));
	assert_contains(rendered(tiers_view, profile, (struct render_options){ 0 }),
			"stayed in a low tier\n  33.3%  stuck  (c1 33.3%)\n\n");
}

TEST(overloads_and_lambdas_are_not_compiled_again_and_again)
{
	g_autoptr(profile_t) profile = cpu_profile_new();

	for (uint64_t i = 1; i <= 3; i++) {
		add_leaf(profile, "c2", 1, FRAMES("A.again"));
		add_leaf(profile, "c2", i, FRAMES("A.overloaded"));
		add_leaf(profile, "c2", 0, FRAMES("A$$Lambda.run"));
	}
	ck_assert(g_str_has_suffix(rendered(tiers_view, profile, (struct render_options){ 0 }),
				   "again and again\n     3x  A.again [c2]\n"));
}

static uint32_t add_v8_call(struct profile *profile, uint32_t caller, const char *tier,
			    const char *name, const char *file)
{
	uint32_t module = profile_add_jit_module(profile, tier_find("v8", tier));
	uint32_t location = profile_add_location(profile, module, profile->locations->len);
	struct source_line line = { .function = profile_add_function(
					    profile,
					    (struct function){ .name = name, .file = file }) };

	profile_set_lines(profile, location, &line, 1);
	return profile_add_call(profile, caller, location);
}

TEST(builtins_are_charged_to_the_file_that_called_them)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	uint32_t app = add_v8_call(profile, EMPTY_STACK, "turbofan", "run", "/app.js");
	uint32_t sort = add_v8_call(profile, app, "builtin", "Builtin:Sort", "");
	const uint32_t stacks[] = {
		app,
		add_v8_call(profile, sort, "builtin", "Builtin:Compare", ""),
		add_v8_call(profile, sort, "regexp", "RegExp:a", ""),
		add_v8_call(profile, sort, "compiled", "order", "/lib.js"),
		add_v8_call(profile, app, "jit", UNNAMED_JIT_NAME, ""),
	};

	for (size_t i = 0; i < G_N_ELEMENTS(stacks); i++)
		profile_add_sample(profile,
				   (struct sample){ .stack = stacks[i],
						    .thread = add_process(profile, 1, "node"),
						    .count = 1,
						    .value = TEST_PERIOD });
	assert_contains(rendered(tiers_view, profile, (struct render_options){ 0 }),
			"By source file\n"
			"  60.0%  /app.js  (builtin 20.0%, regexp 20.0%, turbofan 20.0%)\n"
			"  20.0%  /lib.js  (compiled 20.0%)\n\n");
}
