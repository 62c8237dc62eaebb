/* jitprof report and jitprof diff: views of saved profiles. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "user/cli/commands.h"
#include "user/cli/map_directory.h"
#include "user/cli/messages.h"
#include "user/cli/outputs.h"
#include "user/cli/time_span.h"
#include "user/format/input_file.h"
#include "user/format/registry.h"
#include "user/profile/call_tree.h"
#include "user/profile/columns.h"
#include "user/profile/heap_summary.h"
#include "user/profile/heap_values.h"
#include "user/profile/summary.h"
#include "user/profile/thread_states.h"

struct reading {
	const struct options *options;
	struct value_choice choice;
	struct time_span span;
	struct map_directory *maps; /* or NULL */
	bool is_complete;
};

/* Made beforehand, since there may be no memory for it when it is needed. */
static char *out_of_memory_line;

static void note_task(const char *verb, const char *subject)
{
	g_autofree char *safe = printable(subject);
	char *line = g_strdup_printf(
		"jitprof: cannot %s %s: out of memory; allow more, or give fewer files\n", verb,
		safe);

	g_free(out_of_memory_line);
	out_of_memory_line = line;
}

/* GLib ends the program when an allocation fails, and would dump core. */
static void on_fatal_error(const char *domain, GLogLevelFlags level, const char *message,
			   void *context)
{
	if (!out_of_memory_line || !strstr(message, "failed to allocate")) {
		g_log_default_handler(domain, level, message, context);
		return;
	}
	fputs(out_of_memory_line, stderr);
	_exit(EXIT_FAILURE);
}

/* The arguments after "--" are files too. */
static void gather_files(struct options *options)
{
	for (; options->command && *options->command; options->command++)
		g_ptr_array_add(options->operands, *options->command);
}

static bool read_file(struct reading *reading, const char *path, struct profile **profile,
		      GError **error)
{
	if (!time_span_may_overlap(&reading->span, path))
		return true;
	note_task("read", path);

	g_autoptr(profile_t) loaded = input_file_load_value(path, &reading->choice, error);

	if (!loaded)
		return false;
	if (!time_span_cut(&reading->span, loaded))
		return true;
	if (reading->maps)
		map_directory_apply(reading->maps, loaded);
	/* The first file chooses the sample type for all that have it. */
	if (!reading->choice.wanted && strcmp(loaded->value_type, UNTYPED_SAMPLES) != 0)
		reading->choice.wanted = loaded->heap ? LIVE_BYTES : loaded->value_type;
	return input_file_merge(path, g_steal_pointer(&loaded), profile, error);
}

/* One bad file among thousands, or one that the agent has just deleted, costs only itself. */
static bool read_directory(struct reading *reading, const char *path, struct profile **profile,
			   GError **error)
{
	g_autoptr(GPtrArray) files = profile_files_in(path, format_can_read_path, error);

	for (guint i = 0; files && i < files->len; i++) {
		const struct dated_file *file = files->pdata[i];
		g_autoptr(GError) problem = NULL;

		if (!read_file(reading, file->path, profile, &problem) &&
		    g_file_test(file->path, G_FILE_TEST_EXISTS)) {
			say("warning: %s", problem->message);
			reading->is_complete = false;
		}
	}
	return files;
}

static bool has_states(const struct profile *profile)
{
	for (uint32_t i = 0; i < intern_table_count(&profile->threads); i++) {
		if (*profile_thread(profile, i)->state)
			return true;
	}
	return !profile_sample_count(profile);
}

static bool read_files(struct reading *reading, size_t first, size_t end, struct profile **profile,
		       GError **error)
{
	const struct options *options = reading->options;

	reading->span =
		time_span_new(options->since, options->until,
			      (const char *const *)options->operands->pdata + first, end - first);
	for (size_t i = first; i < end; i++) {
		const char *path = options->operands->pdata[i];

		if (g_file_test(path, G_FILE_TEST_IS_DIR)
			    ? !read_directory(reading, path, profile, error)
			    : !read_file(reading, path, profile, error))
			return false;
	}
	time_span_say(&reading->span, !options->compares ? "" : first ? "after: " : "before: ");
	if (!*profile) {
		fail(error, "found no profile%s",
		     time_span_is_given(&reading->span)
			     ? " in that span"
			     : "; give a pprof, folded or .cpuprofile file");
		return false;
	}
	profile_show_columns(*profile);
	if (options->record.states)
		return profile_keep_states(*profile, options->record.states, error);
	return !(options->rendering.split & SPLIT_STATE) || has_states(*profile) ||
	       fail(error,
		    "--split state needs a profile that was recorded with -e wall, and saved as pprof");
}

static bool has_time_or_events(const struct profile *profile)
{
	return profile->is_thread_time || !strcmp(profile->value_unit, "count");
}

static const char *shown_type(const struct outputs *outputs, const struct profile *profile)
{
	return profile->heap ? outputs->heap_value : profile->value_type;
}

/* All of the other side would seem to have appeared, or to have gone. */
static bool is_unknown(const struct outputs *outputs, const struct profile *profile)
{
	return profile->heap && is_live_value(outputs->heap_value) &&
	       !heap_has_full_collection(profile->heap);
}

static bool are_comparable(const struct outputs *outputs, const struct profile *before,
			   const struct profile *after, GError **error)
{
	if (before && (is_unknown(outputs, before) || is_unknown(outputs, after)))
		return fail(
			error,
			"%s has no full collection, so nothing can be told of what is alive; --value alloc_space compares what was allocated",
			is_unknown(outputs, before) ? "BEFORE" : "AFTER");
	if (!before || (has_time_or_events(before) && has_time_or_events(after)) ||
	    !strcmp(shown_type(outputs, before), shown_type(outputs, after)))
		return true;
	return fail(error, "cannot compare %s with %s; give two profiles of the same event",
		    shown_type(outputs, before), shown_type(outputs, after));
}

/* The profile, if there is one, is from these operands. */
static bool can_show(const struct options *options, const struct outputs *outputs, size_t first,
		     size_t end, const struct profile *profile, GError **error)
{
	if (!profile)
		return true;

	g_autofree char *subject =
		g_strconcat(options->operands->pdata[first],
			    end - first > 1 ? " and the files after it" : "", NULL);

	note_task("show", subject);
	if (outputs_check_size(outputs, profile, error))
		return true;
	g_prefix_error(error, "cannot show %s: ", subject);
	return false;
}

static void say_quality(const char *label, const struct profile *profile)
{
	g_autofree char *quality = quality_line(profile);

	say("%s%s", label, quality);
}

static void say_choice(const struct value_choice *choice, const struct profile *profile)
{
	if (choice->is_required || !choice->types || !choice->has_others)
		return;
	say("this is %s%s; --value chooses from %s",
	    profile->heap ? LIVE_BYTES : profile->value_type,
	    profile->sums.value ? "" : ", which is 0 throughout", choice->types);
}

static bool open_maps(struct reading *reading, GError **error)
{
	const char *path = reading->options->source_maps;

	return !path || (reading->maps = map_directory_open(path, error));
}

/* The first `earlier` files, which are none or one, are what the rest is compared with. */
static int show_files(struct options *options, size_t earlier)
{
	g_autoptr(profile_t) before = NULL;
	g_autoptr(profile_t) profile = NULL;
	struct outputs outputs = { 0 };
	GError *error = NULL;
	struct reading reading = { .options = options,
				   .choice = { .wanted = options->value_type,
					       .is_required = options->value_type },
				   .is_complete = true };
	int status;

	g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, on_fatal_error, NULL);
	options->compares = earlier;
	if (!outputs_plan(&outputs, options, NULL, &error)) {
		status = exit_with_usage(error);
	} else if (!outputs_check(&outputs, &error) || !open_maps(&reading, &error) ||
		   (earlier && !read_files(&reading, 0, earlier, &before, &error)) ||
		   !read_files(&reading, earlier, options->operands->len, &profile, &error) ||
		   !are_comparable(&outputs, before, profile, &error) ||
		   !can_show(options, &outputs, 0, earlier, before, &error) ||
		   !can_show(options, &outputs, earlier, options->operands->len, profile, &error)) {
		status = exit_with_failure(error);
	} else {
		outputs.rendering.before = before;
		status = outputs_write(&outputs, profile) && reading.is_complete ? EXIT_SUCCESS
										 : EXIT_FAILURE;
		if (before)
			say_quality("before: ", before);
		say_quality(before ? "after: " : "", profile);
		if (!outputs_format_needing(options, FORMAT_NEEDS_HEAP))
			say_choice(&reading.choice, profile);
	}
	g_clear_pointer(&reading.maps, map_directory_close);
	g_free(reading.choice.types);
	outputs_clear(&outputs);
	return status;
}

int report_command(struct options *options)
{
	gather_files(options);
	if (options->operands->len)
		return show_files(options, 0);
	say("report needs a pprof, folded or .cpuprofile file; see jitprof report --help");
	return EXIT_USAGE;
}

int diff_command(struct options *options)
{
	gather_files(options);
	if (options->operands->len == 2)
		return show_files(options, 1);
	say("diff needs two files, BEFORE and AFTER; see jitprof diff --help");
	return EXIT_USAGE;
}
