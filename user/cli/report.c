/* jitprof report and jitprof diff: views of saved profiles. */
#include <stdlib.h>

#include "user/cli/commands.h"
#include "user/cli/messages.h"
#include "user/cli/outputs.h"
#include "user/export/input_file.h"
#include "user/profile/call_tree.h"
#include "user/profile/summary.h"
#include "user/profile/thread_states.h"

/* What follows "--" is a file too. */
static void gather_files(struct options *options)
{
	for (; options->command && *options->command; options->command++)
		g_ptr_array_add(options->operands, *options->command);
}

/* A file of the agent's need not be read to tell. One that cannot be read is left to the reader. */
static bool is_in_span(const struct options *options, const char *path)
{
	uint64_t started_at = profile_file_date(path);
	g_autoptr(profile_t) profile = NULL;

	if (!options->since && options->until == UINT64_MAX)
		return true;
	if (!started_at && (!strcmp(path, "-") || !input_file_read(path, &profile, NULL)))
		return true;
	started_at = profile ? profile->started_at : started_at;
	return options->since <= started_at && started_at < options->until;
}

/* One bad file among thousands, or one that the agent has just deleted, costs only itself. */
static bool read_directory(const struct options *options, const char *path,
			   struct profile **profile, bool *is_complete, GError **error)
{
	g_autoptr(GPtrArray) files = profile_files_in(path, error);

	for (guint i = 0; files && i < files->len; i++) {
		const struct dated_file *file = files->pdata[i];
		g_autoptr(GError) problem = NULL;

		if (is_in_span(options, file->path) &&
		    !input_file_read(file->path, profile, &problem) &&
		    g_file_test(file->path, G_FILE_TEST_EXISTS)) {
			say("warning: %s", problem->message);
			*is_complete = false;
		}
	}
	return files;
}

static bool read_files(const struct options *options, size_t first, size_t end,
		       struct profile **profile, bool *is_complete, GError **error)
{
	for (size_t i = first; i < end; i++) {
		const char *path = options->operands->pdata[i];

		if (g_file_test(path, G_FILE_TEST_IS_DIR)
			    ? !read_directory(options, path, profile, is_complete, error)
			    : is_in_span(options, path) && !input_file_read(path, profile, error))
			return false;
	}
	if (*profile && options->record.capture.states)
		return profile_keep_states(*profile, options->record.capture.states, error);
	if (first == end || *profile)
		return true;
	fail(error, "found no profile%s",
	     options->since || options->until < UINT64_MAX ? " that started in that span"
							   : "; give a pprof or folded file");
	return false;
}

static bool are_comparable(const struct profile *before, const struct profile *after,
			   GError **error)
{
	if (!before || (profile_weighs_samples(before) && profile_weighs_samples(after)) ||
	    !strcmp(before->value_type, after->value_type))
		return true;
	return fail(error, "cannot compare %s with %s; give two profiles of the same event",
		    before->value_type, after->value_type);
}

static void say_quality(const char *label, const struct profile *profile)
{
	g_autofree char *quality = quality_line(profile);

	say("%s%s", label, quality);
}

/* The first `earlier` files, which are none or one, are what the rest is compared with. */
static int show_files(struct options *options, size_t earlier)
{
	g_autoptr(profile_t) before = NULL;
	g_autoptr(profile_t) profile = NULL;
	struct outputs outputs = { 0 };
	GError *error = NULL;
	bool is_complete = true;
	int status;

	options->compares = earlier;
	if (!outputs_plan(&outputs, options, NULL, &error)) {
		status = exit_with_usage(error);
	} else if (!outputs_check(&outputs, &error) ||
		   !read_files(options, 0, earlier, &before, &is_complete, &error) ||
		   !read_files(options, earlier, options->operands->len, &profile, &is_complete,
			       &error) ||
		   !are_comparable(before, profile, &error)) {
		status = exit_with_failure(error);
	} else {
		outputs.rendering.before = before;
		status = outputs_write(&outputs, profile) && is_complete ? EXIT_SUCCESS
									 : EXIT_FAILURE;
		if (before)
			say_quality("before: ", before);
		say_quality(before ? "after: " : "", profile);
	}
	outputs_clear(&outputs);
	return status;
}

int report_command(struct options *options)
{
	gather_files(options);
	if (options->operands->len)
		return show_files(options, 0);
	say("report needs a pprof or folded file; see jitprof --help");
	return EXIT_USAGE;
}

int diff_command(struct options *options)
{
	gather_files(options);
	if (options->operands->len == 2)
		return show_files(options, 1);
	say("diff needs two files, BEFORE and AFTER; see jitprof --help");
	return EXIT_USAGE;
}
