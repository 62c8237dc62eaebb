#include "user/format/tracks.h"

#define NO_TIMES_NOTE " (no times; the order is arbitrary)"

struct known_track {
	uint32_t pid;
	uint32_t tid;
	const char *process;
	uint32_t number; /* + 1 */
};

uint64_t track_interval(const struct profile *profile)
{
	return profile->is_thread_time && profile->period ? profile->period : MILLISECOND;
}

char *state_frame_name(const struct thread *thread)
{
	return *thread->state ? g_strconcat("[", thread->state, "]", NULL) : NULL;
}

static struct track *track_of(GArray *tracks, struct intern_table *known_tracks,
			      const struct thread *thread)
{
	struct known_track key = { .pid = thread->pid,
				   .tid = thread->tid,
				   .process = thread->process };
	struct known_track *known =
		intern_table_at(known_tracks, intern_table_add(known_tracks, &key));

	if (!known->number) {
		struct track track = { .samples = g_array_new(FALSE, FALSE,
							      sizeof(struct timed_sample)) };

		known->number = g_array_append_val(tracks, track)->len;
	}
	return &g_array_index(tracks, struct track, known->number - 1);
}

static GArray *untimed_samples(const struct profile *profile)
{
	GArray *all = g_array_new(FALSE, FALSE, sizeof(struct timed_sample));

	for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
		struct timed_sample untimed = { .number = i,
						.sample = *profile_sample(profile, i) };

		g_array_append_val(all, untimed);
	}
	return all;
}

static void place_in_turn(GArray *samples, uint64_t interval)
{
	uint64_t time = 0;

	for (guint i = 0; i < samples->len; i++) {
		struct timed_sample *timed = &g_array_index(samples, struct timed_sample, i);

		timed->time = time;
		timed->span = (MAX(timed->sample.count, 1) - 1) * interval;
		time += timed->span + interval;
	}
}

static int compare_tracks(const void *left, const void *right)
{
	return compare_leading_u64(&((const struct track *)right)->value,
				   &((const struct track *)left)->value);
}

static void finish_track(const struct profile *profile, struct track *track)
{
	const struct thread *thread = track->thread;
	bool has_times = profile_has_times(profile);

	track->name = g_strconcat(*thread->name ? thread->name : thread->process,
				  has_times ? "" : NO_TIMES_NOTE, NULL);
	if (!has_times)
		place_in_turn(track->samples, track_interval(profile));
}

struct tracks tracks_of(const struct profile *profile)
{
	bool has_times = profile_has_times(profile);
	g_autoptr(GArray) samples =
		has_times ? sample_times_in_order(profile) : untimed_samples(profile);
	struct tracks tracks = { .all = g_array_new(FALSE, FALSE, sizeof(struct track)),
				 .origin = profile->started_at };
	struct intern_table known_tracks;

	if (has_times)
		tracks.origin =
			MIN(tracks.origin, g_array_index(samples, struct timed_sample, 0).time);
	intern_table_init(&known_tracks, sizeof(struct known_track),
			  offsetof(struct known_track, number));
	for (guint i = 0; i < samples->len; i++) {
		struct timed_sample timed = g_array_index(samples, struct timed_sample, i);
		const struct thread *thread = profile_thread(profile, timed.sample.thread);
		struct track *track = track_of(tracks.all, &known_tracks, thread);

		timed.time -= tracks.origin;
		track->thread = thread;
		track->value += timed.sample.value;
		g_array_append_val(track->samples, timed);
	}
	intern_table_clear(&known_tracks);
	for (guint i = 0; i < tracks.all->len; i++)
		finish_track(profile, &g_array_index(tracks.all, struct track, i));
	g_array_sort(tracks.all, compare_tracks);
	return tracks;
}

void tracks_clear(struct tracks *tracks)
{
	for (guint i = 0; i < tracks->all->len; i++) {
		g_free(g_array_index(tracks->all, struct track, i).name);
		g_array_unref(g_array_index(tracks->all, struct track, i).samples);
	}
	g_array_unref(tracks->all);
}
