#include "user/profile/thread_states.h"

#include "user/profile/tier_buckets.h"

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

bool profile_keep_states(struct profile *profile, unsigned int states, GError **error)
{
	struct intern_table all = profile->samples;
	bool has_states = !intern_table_count(&all);

	profile->sums = (struct sums){ 0 };
	intern_table_init(&profile->samples, sizeof(struct sample), offsetof(struct sample, count));
	for (uint32_t i = 0; i < intern_table_count(&all); i++) {
		const struct sample *sample = intern_table_at(&all, i);
		unsigned int state = state_of_thread(profile_thread(profile, sample->thread));

		has_states |= state < STATE_COUNT;
		if (states & 1U << state)
			profile_add_sample(profile, *sample);
		else
			profile->quality.taken -= MIN(sample->count, profile->quality.taken);
	}
	intern_table_clear(&all);
	/* The timeline counts all states together, so it cannot be filtered. */
	intern_table_clear(&profile->timeline);
	intern_table_init(&profile->timeline, sizeof(struct timeline_entry),
			  offsetof(struct timeline_entry, count));
	return has_states ||
	       fail(error,
		    "--state needs a profile that was recorded with -e wall, and saved as pprof");
}
