#include "tests/unit/profile/profiles.h"

struct profile *cpu_profile_new(void)
{
	struct profile *profile = profile_new("cpu", "nanoseconds");

	profile->period = TEST_PERIOD;
	return profile;
}

uint32_t add_process(struct profile *profile, uint32_t pid, const char *name)
{
	return profile_add_thread(
		profile, (struct thread){ .pid = pid, .tid = pid, .name = name, .process = name });
}

void add_stack(struct profile *profile, uint32_t thread, uint64_t count, const char *const *names)
{
	uint32_t module = profile_add_jit_module(profile, tier_unknown());
	uint32_t stack = EMPTY_STACK;

	for (; *names; names++) {
		uint32_t location = profile_add_location(profile, module, profile->locations->len);

		profile_set_name(profile, location, *names);
		stack = profile_add_call(profile, stack, location);
	}
	profile_add_sample(profile, (struct sample){ .stack = stack,
						     .thread = thread,
						     .count = count,
						     .value = count * TEST_PERIOD });
}

const char *rendered(render_function *render, const struct profile *profile,
		     struct render_options options)
{
	g_autoptr(GString) out = g_string_new(NULL);

	render(profile, &options, out);
	return kept(out->str);
}
