#include "tests/unit/profiles.h"
#include "user/profile/code_versions.h"
#include "user/view/tiers.h"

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
