/* jitprof top: a live table of functions. */
#include "user/format/top/top.h"
#include "user/cli/commands.h"
#include "user/cli/messages.h"
#include "user/cli/outputs.h"
#include "user/cli/session.h"
#include "user/record/source.h"

#define KEY_INTERVAL (50 * MILLISECOND)
#define FIRST_UPDATE_DELAY (300 * MILLISECOND)
#define UPDATE_INTERVAL SECOND

static void save(struct top_screen *screen, const struct outputs *outputs,
		 const struct profile *profile, const char *path)
{
	g_autofree char *message = g_strdup_printf(
		outputs_write(outputs, profile) ? "Saved %s" : "Could not save %s", path);

	top_screen_tell(screen, message);
}

static void watch(struct session *session, struct top_screen *screen, const struct outputs *outputs,
		  const char *path, GError **error)
{
	uint64_t next_update = session->started_at + FIRST_UPDATE_DELAY;
	enum top_request request = TOP_NOTHING;

	while (request != TOP_QUIT && narrowing_check(&outputs->narrowing, error) &&
	       pattern_check(outputs->rendering.callers, error) &&
	       session_run_for(session, KEY_INTERVAL)) {
		if (clock_now(CLOCK_MONOTONIC) >= next_update) {
			top_screen_update(screen, recorder_peek(session->recorder));
			next_update = clock_now(CLOCK_MONOTONIC) + UPDATE_INTERVAL;
		}
		request = top_screen_read_keys(screen);
		if (request == TOP_SAVE)
			save(screen, outputs, recorder_peek(session->recorder), path);
	}
}

static int run_top(struct options *options, const struct outputs *outputs)
{
	struct session session;
	GError *error = NULL;

	/* A command must not inherit the terminal in curses' mode. */
	if (!session_start(&session, options, false))
		return session.failure_status;

	struct top_screen *screen =
		top_screen_open(&options->narrowing, options->rendering.callers, &error);

	if (screen) {
		watch(&session, screen, outputs, options->output_paths->pdata[0], &error);
		top_screen_close(screen);
	}

	int status = session_end(&session);
	g_auto(GStrv) notes = NULL;

	if (!error)
		recorder_check(session.recorder, &error);
	profile_free(recorder_finish(session.recorder, &notes));
	session_close(&session);
	say_notes(notes);
	return error ? exit_with_failure(error) : status;
}

int top_command(struct options *options)
{
	GError *error = NULL;

	if (options->record.event->source->enters_targets) {
		fail(&error,
		     "-e %s has its answer only at the end, so top cannot show it; record it",
		     options->record.event->name);
		return exit_with_usage(error);
	}
	options->has_screen = true;
	if (!options->output_paths->len)
		g_ptr_array_add(options->output_paths, DEFAULT_OUTPUT);
	return run_with_outputs(options, run_top);
}
