#include "user/format/speedscope/speedscope.h"

#include <inttypes.h>

#include "resolve/base/printable.h"
#include "user/format/decimal.h"
#include "user/format/tracks.h"
#include "user/format/view_limits.h"

struct writer {
	const struct profile *profile;
	GString *out;
	GString *frames; /* which all threads share */
	uint32_t frame_count;
	uint32_t *function_frames; /* + 1 */
	GHashTable *state_frames;  /* + 1 */
	GArray *path;		   /* room to work in */
};

static void append_number(GString *out, uint64_t number)
{
	char text[MAX_DECIMAL_SIZE];

	g_string_append_len(out, text, put_decimal(text, number, ',') - text);
}

static void close_list(GString *out, const char *end)
{
	if (out->str[out->len - 1] == ',')
		g_string_truncate(out, out->len - 1);
	g_string_append(out, end);
}

/* Gives the frame's number + 1. */
static uint32_t add_frame(struct writer *writer, const struct function *function)
{
	g_string_append(writer->frames, "\n{\"name\":");
	append_json_string(writer->frames, function->name);
	if (*function->file) {
		g_string_append(writer->frames, ",\"file\":");
		append_json_string(writer->frames, function->file);
	}
	if (function->start_line)
		g_string_append_printf(writer->frames, ",\"line\":%" PRIu64, function->start_line);
	g_string_append(writer->frames, "},");
	return ++writer->frame_count;
}

static uint32_t frame_of_function(struct writer *writer, uint32_t function)
{
	if (!writer->function_frames[function])
		writer->function_frames[function] =
			add_frame(writer, profile_function(writer->profile, function));
	return writer->function_frames[function] - 1;
}

static uint32_t frame_of_state(struct writer *writer, const struct thread *thread)
{
	uint32_t frame = GPOINTER_TO_UINT(g_hash_table_lookup(writer->state_frames, thread->state));

	if (!frame) {
		g_autofree char *name = state_frame_name(thread);

		frame = add_frame(writer, &(struct function){ .name = name, .file = "" });
		g_hash_table_insert(writer->state_frames, (char *)thread->state,
				    GUINT_TO_POINTER(frame));
	}
	return frame - 1;
}

static void write_stack(struct writer *writer, const struct sample *sample)
{
	const struct profile *profile = writer->profile;
	const struct thread *thread = profile_thread(profile, sample->thread);

	g_array_set_size(writer->path, 0);
	for (uint32_t stack = sample->stack; stack != EMPTY_STACK;
	     stack = profile_stack(profile, stack)->caller) {
		const struct location *location =
			profile_location(profile, profile_stack(profile, stack)->location);

		g_array_append_vals(writer->path, profile_lines(profile, location),
				    location->line_count);
	}
	g_string_append(writer->out, "\n[");
	if (*thread->state)
		append_number(writer->out, frame_of_state(writer, thread));
	for (guint i = writer->path->len; i-- > 0;) {
		uint32_t function = g_array_index(writer->path, struct source_line, i).function;

		append_number(writer->out, frame_of_function(writer, function));
	}
	close_list(writer->out, "],");
}

/* The format has no times, so an empty stack fills each gap. Gives the sum of the weights. */
static uint64_t write_samples(struct writer *writer, const struct track *track, GString *weights)
{
	const struct profile *profile = writer->profile;
	bool has_gaps = profile->is_thread_time && profile_has_times(profile);
	uint64_t end = 0;

	for (guint i = 0; i < track->samples->len; i++) {
		const struct timed_sample *timed =
			&g_array_index(track->samples, struct timed_sample, i);

		if (has_gaps && timed->time >= saturating_add(end, track_interval(profile))) {
			g_string_append(writer->out, "\n[],");
			append_number(weights, timed->time - end);
			end = timed->time;
		}
		write_stack(writer, &timed->sample);
		append_number(weights, timed->sample.value);
		end += timed->sample.value;
	}
	return end;
}

static const char *unit_of(const struct profile *profile)
{
	static const char *const known[] = { "nanoseconds", "bytes", NULL };

	return g_strv_contains(known, profile->value_unit) ? profile->value_unit : "none";
}

static void write_track(struct writer *writer, const struct track *track)
{
	const struct thread *thread = track->thread;
	g_autoptr(GString) weights = g_string_new(NULL);
	g_autofree char *name = thread->pid ? g_strdup_printf("%s-%u/%s-%u", thread->process,
							      thread->pid, track->name, thread->tid)
					    : g_strdup(track->name);

	g_string_append(writer->out, "\n{\"type\":\"sampled\",\"name\":");
	append_json_string(writer->out, name);
	g_string_append_printf(writer->out, ",\"unit\":\"%s\",\"samples\":[",
			       unit_of(writer->profile));

	uint64_t end = write_samples(writer, track, weights);

	close_list(writer->out, "],\n\"weights\":[");
	g_string_append(writer->out, weights->str);
	close_list(writer->out, "]");
	g_string_append_printf(writer->out, ",\"startValue\":0,\"endValue\":%" PRIu64 "},", end);
}

void speedscope_write(const struct profile *profile,
		      const struct render_options *options G_GNUC_UNUSED, GString *out)
{
	g_autoptr(GString) frames = g_string_new(NULL);
	g_autofree uint32_t *function_frames =
		g_new0(uint32_t, intern_table_count(&profile->functions) + 1);
	g_autoptr(GHashTable) state_frames = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(struct source_line));
	struct writer writer = { .profile = profile,
				 .out = out,
				 .frames = frames,
				 .function_frames = function_frames,
				 .state_frames = state_frames,
				 .path = path };
	struct tracks tracks = tracks_of(profile);

	g_string_append(out, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
			     "\"exporter\":\"jitprof@" JITPROF_VERSION "\",\"profiles\":[");
	for (guint i = 0; i < tracks.all->len; i++)
		write_track(&writer, &g_array_index(tracks.all, struct track, i));
	close_list(out, "],\n\"shared\":{\"frames\":[");
	g_string_append(out, frames->str);
	close_list(out, "]}}\n");
	tracks_clear(&tracks);
}

const struct format speedscope_format = {
	.name = "speedscope",
	.extensions = { ".speedscope.json" },
	.write = speedscope_write,
	.check_size = check_listed_frames,
};
