/* What the views leave out of a large profile. */
#include "tests/unit/profile/profiles.h"
#include "user/format/asm/listing.h"
#include "user/format/tiers/tiers.h"
#include "user/profile/code_versions.h"
#include "user/record/asm_capture.h"

static size_t occurrences(const char *text, const char *part)
{
	size_t count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

/* Each function has one sample, and one instruction. */
static struct profile *profile_of_functions(uint32_t count)
{
	struct profile *profile = cpu_profile_new();
	uint32_t thread = add_process(profile, 1, "process");
	uint32_t module = profile_add_jit_module(profile, tier_find("v8", "turbofan"));

	for (uint32_t i = 0; i < count; i++) {
		g_autofree char *name = g_strdup_printf("compiled_%u", i);
		uint32_t location = profile_add_location(profile, module, i);
		struct code_version key = { .start = i, .size = 1, .module = module };

		profile_set_name(profile, location, name);
		profile_set_version(profile, location, key)->bytes = g_bytes_new("\xf4", 1);
		profile_add_sample(
			profile, (struct sample){ profile_add_call(profile, EMPTY_STACK, location),
						  thread, 1, 1, 0 });
	}
	return profile;
}

TEST(only_the_hottest_functions_are_listed)
{
	g_autoptr(profile_t) profile = profile_of_functions(50);
	struct render_options options = { 0 };

	ck_assert_uint_eq(occurrences(rendered(tiers_view, profile, options), "compiled_"), 20);
	ck_assert_uint_eq(occurrences(rendered(asm_view, profile, options), "hlt"), 10);
}

TEST(only_the_hottest_code_is_stored)
{
	g_autoptr(profile_t) profile = profile_of_functions(300);
	size_t stored = 0;

	drop_cold_code(profile);
	for (uint32_t version = 1; version <= 300; version++)
		stored += profile_version(profile, version)->bytes != NULL;
	ck_assert_uint_eq(stored, 200);
}

TEST(a_deep_tree_is_cut)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	struct sample sample = { EMPTY_STACK, add_process(profile, 1, "process"), 1, 1, 0 };
	uint32_t location =
		profile_add_location(profile, profile_add_module(profile, (struct module){ 0 }), 0);

	profile_set_name(profile, location, "descend");
	for (int depth = 0; depth < 65536; depth++)
		sample.stack = profile_add_call(profile, sample.stack, location);
	profile_add_sample(profile, sample);

	const char *view =
		rendered(tiers_view, profile, (struct render_options){ .depth = UINT_MAX });

	ck_assert_uint_eq(occurrences(view, "descend"), 64);
}
