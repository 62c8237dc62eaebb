#include "user/profile/thread_states.h"

#include "user/profile/sample_times.h"

const char *const state_names[STATE_COUNT] = { "running", "runnable", "sleeping", "io" };

static unsigned int find_state(const char *name)
{
	unsigned int state = 0;

	if (!g_ascii_strcasecmp(name, "I/O"))
		name = "io";
	while (state < STATE_COUNT && g_ascii_strcasecmp(name, state_names[state]))
		state++;
	return state;
}

unsigned int states_named(const char *name)
{
	if (!g_ascii_strcasecmp(name, "off-cpu"))
		return ALL_STATES & ~(1U << find_state("running"));
	return ALL_STATES & 1U << find_state(name);
}

unsigned int state_of_thread(const struct thread *thread)
{
	return find_state(thread->state);
}

bool thread_is_blocked(const struct thread *thread)
{
	return !strcmp(thread->state, "sleeping") || !strcmp(thread->state, "io");
}

bool profile_has_states(const struct profile *profile)
{
	for (uint32_t i = 0; i < intern_table_count(&profile->threads); i++) {
		if (state_of_thread(profile_thread(profile, i)) < STATE_COUNT)
			return true;
	}
	return false;
}

static bool is_in_states(struct profile *profile, struct sample *sample, void *states)
{
	return *(unsigned int *)states &
	       1U << state_of_thread(profile_thread(profile, sample->thread));
}

bool profile_keep_states(struct profile *profile, unsigned int states, GError **error)
{
	bool has_states = !profile_sample_count(profile) || profile_has_states(profile);

	profile_edit_samples(profile, is_in_states, &states);
	return has_states ||
	       fail(error,
		    "--state needs a profile that was recorded with -e wall, and saved as pprof");
}
