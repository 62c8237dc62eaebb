#include "user/push/series_limit.h"

#include "user/profile/labels.h"
#include "user/profile/sample_times.h"

#define MEMORY (3600 * SECOND)

/* The tables have the time at which each key was last sent. */
struct series_limit {
	GHashTable *services;
	GHashTable *series;

	/* These are for the profile at hand. */
	uint64_t now;
	GHashTable *new_names; /* a count for each pid */
	uint32_t *threads;     /* what each becomes, + 1 */
	uint64_t changed;
};

struct series_limit *series_limit_new(void)
{
	struct series_limit *limit = g_new0(struct series_limit, 1);

	limit->services = g_hash_table_new_full(hash_name, g_str_equal, g_free, NULL);
	limit->series = g_hash_table_new_full(hash_name, g_str_equal, g_free, NULL);
	return limit;
}

void series_limit_free(struct series_limit *limit)
{
	g_hash_table_unref(limit->services);
	g_hash_table_unref(limit->series);
	g_free(limit);
}

static bool admit(struct series_limit *limit, GHashTable *known, const char *key, guint max_size)
{
	if (!g_hash_table_contains(known, key) && g_hash_table_size(known) >= max_size)
		return false;
	g_hash_table_insert(known, g_strdup(key), GSIZE_TO_POINTER(limit->now));
	return true;
}

/* A process that keeps changing its name would otherwise use up the series of all others. */
static bool has_name_left(struct series_limit *limit, uint32_t pid)
{
	guint count =
		GPOINTER_TO_UINT(g_hash_table_lookup(limit->new_names, GUINT_TO_POINTER(pid)));

	g_hash_table_insert(limit->new_names, GUINT_TO_POINTER(pid), GUINT_TO_POINTER(count + 1));
	return count < MAX_NEW_NAMES_OF_PROCESS;
}

static char *key_of(const struct thread *thread)
{
	return g_strjoin("\n", thread->service, thread->process, thread->container, thread->labels,
			 NULL);
}

static struct thread limited(struct series_limit *limit, struct thread thread)
{
	g_autofree char *wanted = key_of(&thread);

	if (!g_hash_table_contains(limit->series, wanted) && !has_name_left(limit, thread.pid)) {
		thread.service = thread.service == thread.process ? "" : thread.service;
		thread.process = "renamed";
	}

	g_autofree char *key = key_of(&thread);
	bool has_service = admit(limit, limit->services, thread_service(&thread), MAX_SERVICES);

	if (has_service && admit(limit, limit->series, key, MAX_SERIES))
		return thread;
	thread.service = has_service ? thread_service(&thread) : OTHER_SERIES;
	thread.process = OTHER_SERIES;
	thread.container = thread.cgroup = thread.labels = "";
	return thread;
}

static bool edit_sample(struct profile *profile, struct sample *sample, void *context)
{
	struct series_limit *limit = context;
	uint32_t *number = &limit->threads[sample->thread];

	if (!*number)
		*number = 1 + profile_add_thread(
				      profile,
				      limited(limit, *profile_thread(profile, sample->thread)));
	limit->changed += sample->thread != *number - 1 ? sample->count : 0;
	sample->thread = *number - 1;
	return true;
}

static gboolean is_forgotten(void *key G_GNUC_UNUSED, void *sent_at, void *limit)
{
	return GPOINTER_TO_SIZE(sent_at) + MEMORY < ((const struct series_limit *)limit)->now;
}

uint64_t series_limit_apply(struct series_limit *limit, struct profile *profile, uint64_t now)
{
	limit->now = now;
	limit->changed = 0;
	limit->new_names = g_hash_table_new(NULL, NULL);
	limit->threads = g_new0(uint32_t, intern_table_count(&profile->threads) + 1);
	g_hash_table_foreach_remove(limit->services, is_forgotten, limit);
	g_hash_table_foreach_remove(limit->series, is_forgotten, limit);
	profile_edit_samples(profile, edit_sample, limit);
	g_clear_pointer(&limit->new_names, g_hash_table_unref);
	g_clear_pointer(&limit->threads, g_free);
	return limit->changed;
}
