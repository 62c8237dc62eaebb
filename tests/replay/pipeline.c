#include "tests/replay/pipeline.h"

#include <getopt.h>

#include "user/cli/session.h"
#include "user/format/folded/folded.h"
#include "user/format/stats/stats.h"

void pipeline_start(struct pipeline *pipeline, struct fixture *fixture,
		    const struct host_source *source)
{
	struct options *options = &pipeline->options;
	GError *error = NULL;
	uint32_t pid;

	pipeline->arguments =
		g_strsplit((const char *)fixture_setting(fixture, "arguments")->bytes, "\n", -1);
	memcpy(&pid, fixture_setting(fixture, "pid")->bytes, sizeof(pid));
	optind = 0;
	if (!options_parse(options, OPTIONS_PIDS | OPTIONS_SAMPLING | OPTIONS_OUTPUT,
			   (int)g_strv_length(pipeline->arguments), pipeline->arguments, &error) ||
	    !session_check_options(options, &error))
		g_error("%s", error->message);
	if (options->command)
		g_array_append_val(options->pids, pid);
	host_start(fixture, source);
	pipeline->recorder = recorder_start(&options->record, &error);
	if (!pipeline->recorder)
		g_error("%s", error->message);
}

struct result pipeline_finish(struct pipeline *pipeline)
{
	struct result result = { .folded = g_string_new(NULL), .counters = g_string_new(NULL) };
	g_auto(GStrv) notes = NULL;

	recorder_stop(pipeline->recorder);
	recorder_await_debug_files(pipeline->recorder, SECOND);

	struct profile *profile = recorder_finish(pipeline->recorder, &notes);

	folded_write(profile, &pipeline->options.rendering, result.folded);
	stats_write(profile, &pipeline->options.rendering, result.counters);
	profile_free(profile);
	result.misses = host_stop();
	options_clear(&pipeline->options);
	g_strfreev(pipeline->arguments);
	return result;
}

void result_clear(struct result *result)
{
	g_string_free(result->folded, TRUE);
	g_string_free(result->counters, TRUE);
}

bool result_save(const struct result *result, const char *stem, GError **error)
{
	g_autofree char *folded = g_strconcat(stem, ".folded", NULL);
	g_autofree char *counters = g_strconcat(stem, ".json", NULL);

	return g_file_set_contents(folded, result->folded->str, -1, error) &&
	       g_file_set_contents(counters, result->counters->str, -1, error);
}
