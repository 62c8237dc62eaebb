#include "user/profile/idle_threads.h"

#include "user/profile/sample_times.h"
#include "user/profile/thread_states.h"

/* A thread's first sample comes a little after the start of the recording. */
#define MIN_PART_OF_DURATION 0.8
/* An unbroken wait has this many times in each file: its first sample, and the repeats. */
#define TIMES_OF_ONE_WAIT 2
#define SAMPLES_PER_FURTHER_TIME 50

struct thread_samples {
	uint32_t pid;
	uint32_t tid;
	uint32_t samples;
	uint32_t times;
};

static struct thread_samples *thread_of(struct intern_table *threads, const struct profile *profile,
					uint32_t sample)
{
	const struct thread *thread =
		profile_thread(profile, profile_sample(profile, sample)->thread);
	struct thread_samples key = { .pid = thread->pid, .tid = thread->tid };

	return intern_table_at(threads, intern_table_add(threads, &key));
}

/* A new time begins whenever a thread has run, even if no sample caught it running. */
static bool is_idle_sample(const struct profile *profile, const struct sample *sample,
			   const struct thread_samples *all)
{
	const struct thread *thread = profile_thread(profile, sample->thread);

	return !thread->has_run && all->samples == 1 &&
	       all->times <= TIMES_OF_ONE_WAIT + sample->count / SAMPLES_PER_FURTHER_TIME &&
	       (double)sample->value >= MIN_PART_OF_DURATION * (double)profile->duration &&
	       thread_is_blocked(thread);
}

static bool *find_idle_samples(const struct profile *profile)
{
	uint32_t count = profile_sample_count(profile);
	bool *is_idle = g_new0(bool, count + 1);
	struct intern_table threads;

	if (!profile->duration || !profile_has_states(profile))
		return is_idle;
	intern_table_init(&threads, sizeof(struct thread_samples),
			  offsetof(struct thread_samples, samples));
	for (uint32_t i = 0; i < count; i++)
		thread_of(&threads, profile, i)->samples++;
	for (uint32_t i = 0; i < sample_times_count(profile); i++)
		thread_of(&threads, profile, sample_times_at(profile, i).number)->times++;
	for (uint32_t i = 0; i < count; i++)
		is_idle[i] = is_idle_sample(profile, profile_sample(profile, i),
					    thread_of(&threads, profile, i));
	intern_table_clear(&threads);
	return is_idle;
}

bool *idle_samples_of(const struct profile *profile)
{
	uint32_t count = profile_sample_count(profile);
	bool *is_idle = find_idle_samples(profile);

	if (!memchr(is_idle, false, count))
		memset(is_idle, 0, count * sizeof(*is_idle));
	return is_idle;
}

void note_threads_that_ran(struct profile *profile)
{
	g_autofree bool *is_idle = find_idle_samples(profile);

	for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
		struct thread *thread =
			intern_table_at(&profile->threads, profile_sample(profile, i)->thread);

		thread->has_run = !is_idle[i];
	}
}
