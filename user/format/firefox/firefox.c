/*
 * A Gecko sample has no weight, so each row stands for the same weight. Where the profile's samples
 * differ in theirs, a heavy one becomes several rows, and light ones share a row.
 */
#include "user/format/firefox/firefox.h"

#include <inttypes.h>

#include "resolve/base/printable.h"
#include "user/format/firefox/thread_tables.h"
#include "user/format/tracks.h"
#include "user/format/view_limits.h"
#include "user/profile/call_tree.h"
#include "user/profile/weights.h"

#define SPLIT_OF_TABLES (SPLIT_PID | SPLIT_THREAD | SPLIT_STATE | SPLIT_TIER | SPLIT_LINE)

struct row {
	uint64_t time;
	uint32_t stack;
	bool is_on_cpu;
};

struct writer {
	const struct profile *profile;
	struct thread_tables *tables;
	uint64_t row_weight;
	uint64_t *unwritten; /* by sample: the weight that has not made a row yet */
	GString *out;
};

static uint64_t row_weight_of(const struct profile *profile)
{
	uint64_t rows = CLAMP(profile->sums.count, 1, MAX_FIREFOX_SAMPLES);

	return MAX((profile->sums.value + rows - 1) / rows, 1);
}

/* Each starts at a random part of a row, so that rare stacks get their share on average. */
static uint64_t *unwritten_new(const struct profile *profile, uint64_t row_weight)
{
	uint64_t *unwritten = g_new(uint64_t, profile_sample_count(profile) + 1);
	g_autoptr(GRand) random = g_rand_new_with_seed(0);

	for (uint32_t i = 0; i < profile_sample_count(profile); i++)
		unwritten[i] = (uint64_t)(g_rand_double(random) * (double)(row_weight - 1));
	return unwritten;
}

static bool is_on_cpu(const struct profile *profile, const struct sample *sample)
{
	const char *state = profile_thread(profile, sample->thread)->state;

	return profile->is_thread_time && (!*state || !strcmp(state, "running"));
}

static void add_rows(struct writer *writer, const struct timed_sample *timed, GArray *rows)
{
	uint64_t weight = writer->unwritten[timed->number] + timed->sample.value;
	uint64_t count = weight / writer->row_weight;
	uint32_t stack = count ? thread_tables_add(writer->tables, &timed->sample) : NO_GECKO_STACK;

	writer->unwritten[timed->number] = weight % writer->row_weight;
	for (uint64_t i = 0; i < count; i++) {
		struct row row = { .time = timed->time + timed->span / MAX(count - 1, 1) * i,
				   .stack = stack,
				   .is_on_cpu = is_on_cpu(writer->profile, &timed->sample) };

		g_array_append_val(rows, row);
	}
}

static void append_milliseconds(GString *out, uint64_t time)
{
	g_string_append_printf(out, "%" PRIu64 ".%03" PRIu64, time / MILLISECOND,
			       time % MILLISECOND / MICROSECOND);
}

static void write_samples(struct writer *writer, const struct track *track)
{
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct row));
	GString *out = writer->out;

	for (guint i = 0; i < track->samples->len; i++)
		add_rows(writer, &g_array_index(track->samples, struct timed_sample, i), rows);
	g_array_sort(rows, compare_leading_u64);
	g_string_append(out, "\"samples\":{\"schema\":{\"stack\":0,\"time\":1,\"eventDelay\":2,"
			     "\"threadCPUDelta\":3},\"data\":[");
	for (guint i = 0; i < rows->len; i++) {
		const struct row *row = &g_array_index(rows, struct row, i);

		g_string_append(out, i ? ",[" : "[");
		if (row->stack == NO_GECKO_STACK)
			g_string_append(out, "null,");
		else
			g_string_append_printf(out, "%u,", row->stack - 1);
		append_milliseconds(out, row->time);
		g_string_append_printf(out, ",0,%" PRIu64 "]",
				       row->is_on_cpu ? writer->row_weight : 0);
	}
	g_string_append(out, "]},\n");
}

static void write_thread(struct writer *writer, const struct track *track)
{
	GString *out = writer->out;

	g_string_append(out, "\n{\"name\":");
	append_json_string(out, track->name);
	g_string_append(out, ",\"processName\":");
	append_json_string(out, track->thread->process);
	g_string_append_printf(out,
			       ",\"pid\":%u,\"tid\":%u,\"processType\":\"default\","
			       "\"registerTime\":0,\"unregisterTime\":null,\n"
			       "\"markers\":{\"schema\":{\"name\":0,\"startTime\":1,\"endTime\":2,"
			       "\"phase\":3,\"category\":4,\"data\":5},\"data\":[]},\n",
			       track->thread->pid, track->thread->tid);
	write_samples(writer, track);
	thread_tables_flush(writer->tables, out);
	g_string_append_c(out, '}');
}

static char *product_name(const struct writer *writer)
{
	const struct profile *profile = writer->profile;
	g_autofree char *unit = weight_unit(profile);

	if (profile_weighs_samples(profile) && writer->row_weight <= profile->period)
		return g_strdup("jitprof");
	return g_strdup_printf("jitprof, a sample for each %" PRIu64 " %s", writer->row_weight,
			       profile->is_thread_time ? "nanoseconds" : unit);
}

static void write_meta(const struct writer *writer, uint64_t origin)
{
	const struct profile *profile = writer->profile;
	g_autofree char *product = product_name(writer);
	GString *out = writer->out;

	/* Perfetto knows the format by its first bytes. */
	g_string_append(out, "{\"meta\":{\"version\":24,\"product\":");
	append_json_string(out, product);
	g_string_append(out, ",\"interval\":");
	append_milliseconds(out, profile->is_thread_time ? MAX(writer->row_weight, MICROSECOND)
							 : track_interval(profile));
	g_string_append(out, ",\"startTime\":");
	append_milliseconds(out, origin);
	g_string_append(out, ",\"shutdownTime\":null,\"processType\":0,\"stackwalk\":1,"
			     "\"presymbolicated\":true,\"markerSchema\":[],\n"
			     "\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\","
			     "\"threadCPUDelta\":\"ns\"},\n\"categories\":");
	thread_tables_write_categories(writer->tables, out);
	g_string_append(out, "},\n");
}

void firefox_write(const struct profile *profile,
		   const struct render_options *options G_GNUC_UNUSED, GString *out)
{
	g_autofree uint64_t *unwritten = unwritten_new(profile, row_weight_of(profile));
	struct writer writer = { .profile = profile,
				 .tables = thread_tables_new(profile),
				 .row_weight = row_weight_of(profile),
				 .unwritten = unwritten,
				 .out = out };
	struct tracks tracks = tracks_of(profile);

	write_meta(&writer, tracks.origin);
	g_string_append(out, "\"libs\":[],\"processes\":[],\"pausedRanges\":[],\"threads\":[");
	for (guint i = 0; i < tracks.all->len; i++) {
		g_string_append(out, i ? "," : "");
		write_thread(&writer, &g_array_index(tracks.all, struct track, i));
	}
	g_string_append(out, "]}\n");
	tracks_clear(&tracks);
	thread_tables_free(writer.tables);
}

/* Each thread spells out its names, which takes no more than its folded stacks would. */
static bool check_size(const struct profile *profile, unsigned int split G_GNUC_UNUSED,
		       GError **error)
{
	return check_folded_size(profile, SPLIT_OF_TABLES, error);
}

const struct format firefox_format = {
	.name = "firefox",
	.extensions = { ".firefox.json" },
	.implied_split = SPLIT_OF_TABLES,
	.write = firefox_write,
	.check_size = check_size,
};
