/* jitprof TARGET: records one profile. */
#include <inttypes.h>
#include <stdlib.h>

#include "user/cli/commands.h"
#include "user/cli/messages.h"
#include "user/cli/outputs.h"
#include "user/cli/session.h"
#include "user/profile/summary.h"
#include "user/record/source.h"

#define PROGRESS_INTERVAL (250 * MILLISECOND)

static void report_progress(const struct session *session, const struct options *options)
{
	uint64_t seconds = (clock_now(CLOCK_MONOTONIC) - session->started_at) / SECOND;
	g_autofree char *limit =
		options->duration
			? g_strdup_printf(" of %g", (double)options->duration / (double)SECOND)
			: g_strdup("");

	show_progress("%" PRIu64 "%s s, %" PRIu64 " samples; Ctrl-C stops and saves", seconds,
		      limit, recorder_sample_count(session->recorder));
}

static const char *why_empty(const struct record_options *options)
{
	const struct source *source = options->event->source;

	if (source->why_empty && source->why_empty(options))
		return source->why_empty(options);
	return options->takes_native ? "the target was idle; give it work, or record for longer"
				     : "no JIT process ran; --native takes every process";
}

static int record(struct options *options, const struct outputs *outputs)
{
	struct session session;
	GError *error = NULL;

	if (!session_start(&session, options, outputs->data_goes_to_stdout))
		return session.failure_status;
	while (session_run_for(&session, PROGRESS_INTERVAL)) {
		/* A progress line would get in the way of what a command prints. */
		if (!options->command)
			report_progress(&session, options);
	}
	clear_progress();

	/* The command goes first, since it may write its perf map only as it exits. */
	int status = session_end(&session);
	bool is_sound = recorder_check(session.recorder, &error);
	g_auto(GStrv) notes = NULL;
	g_autoptr(profile_t) profile = recorder_finish(session.recorder, &notes);

	bool was_written = is_sound && outputs_write(outputs, profile);

	session_close(&session);
	if (!is_sound)
		return exit_with_failure(error);

	g_autofree char *quality = quality_line(profile);

	say("%s", quality);
	say_notes(notes);
	if (!profile->quality.taken)
		say("hint: %s", why_empty(&options->record));
	return was_written ? status : EXIT_FAILURE;
}

int record_command(struct options *options)
{
	return run_with_outputs(options, record);
}
