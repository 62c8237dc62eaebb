#include "user/push/series_limit.h"

#include "tests/unit/profile/profiles.h"
#include "user/profile/labels.h"

/* Each of the threads has one sample. They differ in the label with that key. */
static struct profile *profile_of(struct thread thread, const char *key, unsigned int first,
				  unsigned int count)
{
	struct profile *profile = cpu_profile_new();

	for (unsigned int i = first; i < first + count; i++) {
		g_autofree char *name = g_strdup_printf("name%u", i);
		struct thread varied = thread;

		*thread_label_member(&varied, key) = name;
		varied.pid = thread.pid ?: i + 1;
		add_stack(profile, profile_add_thread(profile, varied), 1, FRAMES("main"));
	}
	return profile;
}

static uint64_t samples_in(const struct profile *profile, const char *service, const char *process)
{
	uint64_t count = 0;

	for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
		const struct sample *sample = profile_sample(profile, i);
		const struct thread *thread = profile_thread(profile, sample->thread);

		if (!strcmp(thread_service(thread), service) && !strcmp(thread->process, process))
			count += sample->count;
	}
	return count;
}

TEST(a_process_with_many_names_makes_few_series)
{
	struct series_limit *limit = series_limit_new();
	g_autoptr(profile_t) profile = profile_of((struct thread){ .pid = 1 }, "process", 0, 100);

	ck_assert_uint_eq(series_limit_apply(limit, profile, SECOND), 92);
	ck_assert_uint_eq(samples_in(profile, "renamed", "renamed"), 92);
	series_limit_free(limit);
}

TEST(services_past_the_limit_are_one_until_others_have_gone_for_an_hour)
{
	struct series_limit *limit = series_limit_new();
	g_autoptr(profile_t) first =
		profile_of((struct thread){ 0 }, LABEL_SERVICE, 0, MAX_SERVICES + 7);
	g_autoptr(profile_t) soon =
		profile_of((struct thread){ 0 }, LABEL_SERVICE, MAX_SERVICES - 2, 5);
	g_autoptr(profile_t) late = profile_of((struct thread){ 0 }, LABEL_SERVICE, 1000, 5);

	ck_assert_uint_eq(series_limit_apply(limit, first, SECOND), 7);
	ck_assert_uint_eq(samples_in(first, OTHER_SERIES, OTHER_SERIES), 7);
	ck_assert_uint_eq(first->sums.count, MAX_SERVICES + 7);
	ck_assert_uint_eq(series_limit_apply(limit, soon, 3000 * SECOND), 3);
	ck_assert_uint_eq(series_limit_apply(limit, late, 4000 * SECOND), 0);
	series_limit_free(limit);
}

TEST(containers_past_the_limit_keep_their_service)
{
	struct series_limit *limit = series_limit_new();
	g_autoptr(profile_t) profile = profile_of((struct thread){ .service = "jobs" },
						  LABEL_CONTAINER_ID, 0, MAX_SERIES + 9);

	ck_assert_uint_eq(series_limit_apply(limit, profile, SECOND), 9);
	ck_assert_uint_eq(samples_in(profile, "jobs", OTHER_SERIES), 9);
	series_limit_free(limit);
}
