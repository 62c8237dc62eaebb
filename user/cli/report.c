/* jitprof report and jitprof diff: views of saved profiles. */
#include <stdlib.h>

#include "user/cli/commands.h"
#include "user/cli/messages.h"
#include "user/cli/outputs.h"
#include "user/export/input_file.h"
#include "user/profile/call_tree.h"
#include "user/profile/summary.h"

/* What follows "--" is a file too. */
static void gather_files(struct options *options)
{
	for (; options->command && *options->command; options->command++)
		g_ptr_array_add(options->operands, *options->command);
}

static bool read_files(char *const *paths, size_t count, struct profile **profile, GError **error)
{
	for (size_t i = 0; i < count; i++) {
		if (!input_file_read(paths[i], profile, error))
			return false;
	}
	return true;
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
	char *const *paths = (char *const *)options->operands->pdata;
	g_autoptr(profile_t) before = NULL;
	g_autoptr(profile_t) profile = NULL;
	struct outputs outputs = { 0 };
	GError *error = NULL;
	int status;

	options->compares = earlier;
	if (!outputs_plan(&outputs, options, NULL, &error)) {
		status = exit_with_usage(error);
	} else if (!outputs_check(&outputs, &error) ||
		   !read_files(paths, earlier, &before, &error) ||
		   !read_files(paths + earlier, options->operands->len - earlier, &profile,
			       &error) ||
		   !are_comparable(before, profile, &error)) {
		status = exit_with_failure(error);
	} else {
		outputs.rendering.before = before;
		status = outputs_write(&outputs, profile) ? EXIT_SUCCESS : EXIT_FAILURE;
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
