#include "user/cli/time_span.h"

#include "user/cli/messages.h"
#include "user/files/profile_directory.h"
#include "user/format/input_file.h"
#include "user/format/input_stream.h"
#include "user/format/pprof/pprof.h"
#include "user/format/registry.h"
#include "user/profile/heap_values.h"
#include "user/profile/idle_threads.h"
#include "user/profile/sample_times.h"

#define HEADING_SIZE 512
/* A sample that was still on its way when the agent ended a file is in the next one. */
#define MAX_SAMPLE_DELAY (60 * SECOND)

/* A pipe is left alone, since it can be read only once. */
static bool is_file(const char *path)
{
	return strcmp(path, "-") != 0 && g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

static bool peek(const char *path, struct pprof_heading *heading)
{
	struct input_stream *stream = is_file(path) ? input_stream_open(path, NULL) : NULL;
	uint8_t bytes[HEADING_SIZE];
	size_t size = sizeof(bytes);
	bool has_read = stream && input_stream_read(stream, bytes, &size, NULL);

	input_stream_close(stream);
	return has_read && pprof_read_heading(bytes, size, heading);
}

/* A file that does not begin with its start is read twice, but only if the span depends on it. */
static uint64_t start_of(const struct time_span *span, const char *path)
{
	struct pprof_heading heading;

	if (peek(path, &heading))
		return heading.started_at;
	if (!is_file(path) || !(span->since.is_from_start || span->until.is_from_start))
		return 0;

	g_autoptr(profile_t) profile = input_file_load(path, NULL);

	return profile ? profile->started_at : 0;
}

static void note_start(struct time_span *span, const char *path)
{
	uint64_t start = start_of(span, path);

	if (start && (!span->origin || start < span->origin))
		span->origin = start;
}

static void note_starts_in(struct time_span *span, const char *directory)
{
	g_autoptr(GPtrArray) files = profile_files_in(directory, format_can_read_path, NULL);

	for (guint i = 0; files && i < files->len; i++) {
		const struct dated_file *file = files->pdata[i];

		if (!span->origin || file->started_at <= span->origin)
			note_start(span, file->path);
	}
}

struct time_span time_span_new(struct given_time since, struct given_time until,
			       const char *const *paths, size_t count)
{
	struct time_span span = { .since = since, .until = until, .used_start = UINT64_MAX };

	for (size_t i = 0; i < count && time_span_is_given(&span); i++) {
		if (g_file_test(paths[i], G_FILE_TEST_IS_DIR))
			note_starts_in(&span, paths[i]);
		else if (count > 1)
			note_start(&span, paths[i]);
	}
	return span;
}

bool time_span_is_given(const struct time_span *span)
{
	return span->since.time || span->since.is_from_start || span->until.time < UINT64_MAX;
}

/* +0 is before everything, since the first samples can be a moment older than the start. */
static uint64_t resolved(const struct time_span *span, struct given_time given)
{
	return given.is_from_start && given.time ? saturating_add(span->origin, given.time)
						 : given.time;
}

bool time_span_may_overlap(const struct time_span *span, const char *path)
{
	uint64_t date = profile_file_date(path);
	uint64_t since = resolved(span, span->since);
	struct pprof_heading heading;

	if (!date || !span->origin)
		return true;
	if (date > saturating_add(resolved(span, span->until), MAX_SAMPLE_DELAY))
		return false;
	return date >= since || !peek(path, &heading) ||
	       saturating_add(heading.started_at + MAX_SAMPLE_DELAY, heading.duration) >= since;
}

bool time_span_cut(struct time_span *span, struct profile *profile)
{
	if (!time_span_is_given(span))
		return true;
	span->undated_files += !profile->started_at;
	if (!profile->started_at)
		return false;
	span->origin = span->origin ?: profile->started_at;

	uint64_t since = resolved(span, span->since);
	uint64_t until = resolved(span, span->until);
	uint64_t start = profile->started_at;
	uint64_t end = profile_end(profile);
	bool overlaps = since < until && start < until && (since < end || since <= start);

	if (profile->heap || profile_has_times(profile) || !profile->sums.count) {
		note_threads_that_ran(profile);
		(profile->heap ? heap_keep_births : profile_keep_span)(profile, since, until);
		if (!overlaps && !profile->sums.count)
			return false;
		start = CLAMP(start, since, until);
		end = CLAMP(end, since, until);
		span->time_step = MAX(span->time_step, profile->time_step);
	} else if (overlaps) {
		span->whole_files += start < since || end > until;
	} else {
		return false;
	}
	span->used_start = MIN(span->used_start, start);
	span->used_end = MAX(span->used_end, end);
	return true;
}

static double seconds_from(uint64_t origin, uint64_t time)
{
	return (double)(int64_t)(time - origin) / SECOND;
}

/* In a form that --since takes. */
static char *time_text(uint64_t time)
{
	g_autoptr(GDateTime) local = g_date_time_new_from_unix_local((gint64)(time / SECOND));
	g_autofree char *seconds = g_date_time_format(local, "%FT%T");
	g_autofree char *zone = g_date_time_format(local, "%:z");

	return g_strdup_printf("%s.%03u%s", seconds, (unsigned int)(time % SECOND / MILLISECOND),
			       zone);
}

static void say_used(const struct time_span *span, const char *label)
{
	g_autofree char *start = time_text(span->used_start);
	g_autofree char *end = time_text(span->used_end);
	/* Some files count their times from when the host started. */
	g_autofree char *dates = span->origin < FIRST_UNIX_TIME
					 ? g_strdup("")
					 : g_strdup_printf(", or %s to %s", start, end);

	say("%sthe span is %+.3fs to %+.3fs%s", label, seconds_from(span->origin, span->used_start),
	    seconds_from(span->origin, span->used_end), dates);
}

void time_span_say(const struct time_span *span, const char *label)
{
	if (span->used_start != UINT64_MAX)
		say_used(span, label);
	if (span->whole_files)
		say("%snote: %zu file%s no times for %s samples, and %s taken whole", label,
		    span->whole_files, span->whole_files == 1 ? " has" : "s have",
		    span->whole_files == 1 ? "its" : "their",
		    span->whole_files == 1 ? "was" : "were");
	if (span->undated_files)
		say("%snote: left out %zu file%s no date, as folded stacks have none", label,
		    span->undated_files, span->undated_files == 1 ? " with" : "s with");
	if (span->time_step)
		say("%snote: the recording was so long that a sample's time may be off by %.3f s",
		    label, (double)span->time_step / SECOND);
}
