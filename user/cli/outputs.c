#include "user/cli/outputs.h"

#include <errno.h>
#include <unistd.h>

#include "user/cli/earlier_file.h"
#include "user/cli/invoker.h"
#include "user/cli/messages.h"
#include "user/cli/narrowed.h"
#include "user/cli/rescue.h"
#include "user/format/pprof/pprof.h"
#include "user/format/stats/stats.h"
#include "user/format/text/text.h"
#include "user/format/view_limits.h"
#include "user/profile/call_tree.h"
#include "user/profile/heap_summary.h"
#include "user/profile/heap_values.h"
#include "user/profile/weights.h"

#define ROWS_ON_A_TERMINAL 30
#define NO_HEAP_TEXT                                                                               \
	"-f %s needs profiles that were all recorded with -e heap, and saved by jitprof"

struct output {
	struct output_file file;
	const struct format *format;
	bool is_default; /* so the file that it replaces becomes PATH.old */
};

/* What the outputs are made from. */
struct sources {
	const struct profile *whole;
	const struct profile *plain; /* the same, unless that is a heap profile */
	const struct profile *before;
	struct narrowed narrowed;
	struct profile *narrowed_heap;
};

static const struct output *output_at(const struct outputs *outputs, guint index)
{
	return &g_array_index(outputs->list, struct output, index);
}

static bool is_stdout(const char *path)
{
	return !strcmp(path, STANDARD_OUTPUT);
}

static bool add(struct outputs *outputs, struct output output, GError **error)
{
	const char *path = output.file.path;

	for (guint i = 0; i < outputs->list->len; i++) {
		if (!strcmp(output_at(outputs, i)->file.path, path))
			return fail(error, "two outputs would go to %s; give each its own file",
				    is_stdout(path) ? "standard output" : path);
	}
	find_invoker(&output.file.owner, &output.file.group);
	g_array_append_val(outputs->list, output);
	return true;
}

static const struct format *format_for(const char *path, const struct format *chosen)
{
	const struct format *format = format_of_path(path) ?: chosen;

	/* A view with no extension of its own is text too, so it may go into a text file. */
	if (chosen && !chosen->extensions[0] && format == &text_format)
		return chosen;
	if (!format && (is_stdout(path) || g_str_has_prefix(path, "/dev/")))
		return &text_format;
	return format;
}

const struct format *outputs_format_needing(const struct options *options, enum format_need need)
{
	for (guint i = 0; i < options->output_paths->len; i++) {
		const struct format *format =
			format_for(options->output_paths->pdata[i], options->format);

		if (format && (format->needs & need))
			return format;
	}
	return options->format && (options->format->needs & need) ? options->format : NULL;
}

static bool add_path(struct outputs *outputs, const char *path, const struct format *chosen,
		     GError **error)
{
	const struct format *format = format_for(path, chosen);
	g_autofree char *extensions = format_extensions(" or ");
	g_autofree char *diff_formats = format_names(0, true, ", ");

	if (!format)
		return fail(error, "cannot tell the format of %s; end it in %s, or add -f", path,
			    extensions);
	if (is_stdout(path) && format->is_binary && isatty(STDOUT_FILENO))
		return fail(error, "%s is binary; redirect it, or use -o FILE", format->name);
	if (outputs->compares && !format->write_diff)
		return fail(error, "a diff has no %s format; choose from %s", format->name,
			    diff_formats);
	outputs->data_goes_to_stdout |= is_stdout(path);
	return add(outputs, (struct output){ .file.path = path, .format = format }, error);
}

static bool add_defaults(struct outputs *outputs, const struct options *options,
			 const char *default_path, GError **error)
{
	struct output saved = { .file.path = default_path,
				.format = &pprof_format,
				.is_default = true };
	struct output shown = { .file.path = STANDARD_OUTPUT, .format = &text_format };

	if (default_path && !add(outputs, saved, error))
		return false;
	if (options->stats_path && is_stdout(options->stats_path))
		return true;
	return add(outputs, shown, error);
}

/* The message has a %s for the formats that have the use. */
static bool fail_unused(const char *message, enum format_use use, const char *last_separator,
			GError **error)
{
	g_autofree char *names = format_names(use, false, last_separator);

	return fail(error, message, names);
}

/* A recording cannot be made again, so no option of a view takes anything out of its pprof. */
static bool is_narrowed(const struct outputs *outputs, const struct output *output)
{
	return narrowing_is_set(&outputs->narrowing) && output->format != &stats_format &&
	       !(outputs->is_of_recording && output->format == &pprof_format);
}

static bool has_narrowed_output(const struct outputs *outputs)
{
	for (guint i = 0; i < outputs->list->len; i++) {
		if (is_narrowed(outputs, output_at(outputs, i)))
			return true;
	}
	return false;
}

static bool check_options_are_used(const struct outputs *outputs, const struct options *options,
				   GError **error)
{
	unsigned int split = outputs->rendering.split;
	bool has_chosen_format = false;
	unsigned int uses = 0;

	for (guint i = 0; i < outputs->list->len; i++) {
		has_chosen_format |= output_at(outputs, i)->format == options->format;
		uses |= output_at(outputs, i)->format->uses;
	}
	/* --split line has an effect on any recording: it reads the lines of all native code. */
	if (outputs->is_of_recording)
		split &= ~(unsigned int)SPLIT_LINE;
	if (options->format && !has_chosen_format)
		return fail(
			error,
			"no output would be in the format %s, since each file's extension names another; add -o - or -o FILE",
			options->format->name);
	if (options_has(options, "depth") && !(uses & FORMAT_USES_DEPTH))
		return fail_unused("--depth is for -f %s", FORMAT_USES_DEPTH, " or ", error);
	if (options_has(options, "function") && !(uses & FORMAT_USES_FUNCTION))
		return fail_unused("--function is for -f %s", FORMAT_USES_FUNCTION, " or ", error);
	if (options->rendering.callers && !options->has_screen && !(uses & FORMAT_USES_CALLERS))
		return fail_unused("--callers is for -f %s and top; --focus narrows any view",
				   FORMAT_USES_CALLERS, ", ", error);
	if (narrowing_is_set(&outputs->narrowing) && !options->has_screen &&
	    !has_narrowed_output(outputs))
		return fail(
			error,
			"--own, --focus, --ignore and --thread are for views, and a recording's pprof keeps everything; add -o -, or give them to jitprof report");
	if (split && !(uses & FORMAT_USES_SPLIT))
		return fail_unused("--split is for %s, and no output is one", FORMAT_USES_SPLIT,
				   " and ", error);
	if (outputs->compares && (split & SPLITS_OF_OWNERS) && !(uses & FORMAT_USES_OWNERS_IN_DIFF))
		return fail_unused(
			"a diff's table cannot be split by pid, thread, state, service or container; choose %s",
			FORMAT_USES_OWNERS_IN_DIFF, " or ", error);
	return true;
}

bool outputs_plan(struct outputs *outputs, const struct options *options, const char *default_path,
		  GError **error)
{
	*outputs = (struct outputs){
		.list = g_array_new(FALSE, FALSE, sizeof(struct output)),
		.rendering = options->rendering,
		.narrowing = options->narrowing,
		.heap_value = options->value_type ?: LIVE_BYTES,
		.compares = options->compares,
		.is_of_recording = default_path,
		.last_words = g_ptr_array_new_with_free_func(g_free),
		.data_goes_to_stdout = options->stats_path && is_stdout(options->stats_path),
	};
	for (guint i = 0; i < options->output_paths->len; i++) {
		if (!add_path(outputs, options->output_paths->pdata[i], options->format, error))
			return false;
	}
	if (!options->output_paths->len &&
	    !(options->format ? add_path(outputs, STANDARD_OUTPUT, options->format, error)
			      : add_defaults(outputs, options, default_path, error)))
		return false;
	if (!check_options_are_used(outputs, options, error))
		return false;
	return !options->stats_path ||
	       add(outputs,
		   (struct output){ .file.path = options->stats_path, .format = &stats_format },
		   error);
}

void outputs_clear(struct outputs *outputs)
{
	for (guint i = 0; outputs->last_words && i < outputs->last_words->len; i++)
		say("%s", (const char *)outputs->last_words->pdata[i]);
	g_clear_pointer(&outputs->last_words, g_ptr_array_unref);
	g_clear_pointer(&outputs->list, g_array_unref);
}

bool outputs_check(const struct outputs *outputs, GError **error)
{
	for (guint i = 0; i < outputs->list->len; i++) {
		if (!output_file_check(&output_at(outputs, i)->file, error))
			return false;
	}
	return true;
}

/* Gives NULL unless it is a heap profile. */
static struct profile *values_of(const struct outputs *outputs, const struct profile *profile)
{
	return profile->heap ? heap_values(profile, outputs->heap_value) : NULL;
}

bool outputs_check_size(const struct outputs *outputs, const struct profile *profile,
			GError **error)
{
	g_autoptr(profile_t) values = values_of(outputs, profile);
	unsigned int split = outputs->rendering.split;

	profile = values ?: profile;
	for (guint i = 0; i < outputs->list->len; i++) {
		const struct format *format = output_at(outputs, i)->format;

		if ((format->needs & FORMAT_NEEDS_HEAP) && !values)
			return fail(error, NO_HEAP_TEXT, format->name);
		if (!check_tree_size(profile, split | format->implied_split, error))
			return false;
		if (format->check_size && !format->check_size(profile, split, error))
			return false;
	}
	return true;
}

static bool write_output(const struct outputs *outputs, const struct output *output,
			 const struct sources *sources, GError **error)
{
	const struct narrowed *narrowed = &sources->narrowed;
	const struct profile *profile = sources->plain;
	struct render_options rendering = outputs->rendering;
	struct output_file file = output->file;
	g_autoptr(GString) contents = g_string_new(NULL);
	bool is_empty = outputs->is_of_recording && !profile_sample_count(sources->whole);
	g_autofree char *old_path = NULL;

	if (is_stdout(file.path) && isatty(STDOUT_FILENO))
		rendering.max_rows = ROWS_ON_A_TERMINAL;
	rendering.before = sources->before;
	rendering.heap = sources->whole->heap ? sources->whole : NULL;
	if (is_narrowed(outputs, output)) {
		profile = narrowed->profile;
		rendering.heap = sources->narrowed_heap;
		rendering.before = narrowed->before;
		rendering.narrowing_note = narrowed->note;
		rendering.is_own_only = outputs->narrowing.is_own_only;
	}
	if (rendering.heap && output->format->takes_whole_heap)
		profile = rendering.heap;
	if ((output->format->needs & FORMAT_NEEDS_HEAP) && !rendering.heap)
		return fail(error, NO_HEAP_TEXT, output->format->name);
	if (outputs->compares && output->format->write_diff)
		output->format->write_diff(profile, &rendering, contents);
	else
		output->format->write(profile, &rendering, contents);
	if ((output->format->uses & FORMAT_USES_CALLERS) &&
	    !pattern_check(rendering.callers, error))
		return false;
	if ((output->format->uses & FORMAT_USES_FUNCTION) &&
	    !pattern_check(rendering.function, error))
		return false;
	if (is_empty || output->is_default)
		file.old_path = old_path = earlier_file_new_path(&file, is_empty ? contents : NULL);
	if (!output_file_write(&file, contents, error))
		return false;
	if (output->is_default)
		say("saved %s", file.path);
	if (is_empty && old_path)
		g_ptr_array_add(
			outputs->last_words,
			g_strdup_printf("there are no samples, so the earlier %s is kept as %s",
					file.path, old_path));
	return true;
}

static void rescue(const struct outputs *outputs, const struct profile *profile)
{
	g_autoptr(GString) contents = g_string_new(NULL);
	g_autoptr(GError) error = NULL;

	pprof_write(profile, &outputs->rendering, contents);

	g_autofree char *path = rescue_pprof(contents, &error);

	g_ptr_array_add(
		outputs->last_words,
		path ? g_strdup_printf("saved the recording as %s instead; jitprof report reads it",
				       path)
		     : g_strdup(error->message));
}

static void say_once_at_the_end(const struct outputs *outputs, const char *line)
{
	if (!g_ptr_array_find_with_equal_func(outputs->last_words, line, g_str_equal, NULL))
		g_ptr_array_add(outputs->last_words, g_strdup(line));
}

static void note_unit(const struct outputs *outputs, const struct format *format,
		      const struct profile *profile)
{
	if (!format->omits_unit || profile_weighs_samples(profile))
		return;

	g_autofree char *unit = weight_unit(profile);
	g_autofree char *line = g_strdup_printf("the %s counts are %s", format->name, unit);

	say_once_at_the_end(outputs, line);
}

/* If this fails, the outputs that are not narrowed are still written. */
static bool narrow(const struct outputs *outputs, struct sources *sources)
{
	const struct narrowing *narrowing = &outputs->narrowing;
	g_autoptr(GError) error = NULL;

	if (!has_narrowed_output(outputs))
		return true;
	if (sources->whole->heap)
		sources->narrowed_heap = profile_narrowed(sources->whole, narrowing, &error);
	if (!error &&
	    narrowed_init(&sources->narrowed, narrowing, sources->plain, sources->before, &error))
		return true;
	say_once_at_the_end(outputs, error->message);
	return false;
}

/* An empty view must not pass for a program that keeps nothing. */
static void note_unjudged_heap(const struct outputs *outputs, const struct profile *profile)
{
	if (profile->heap && is_live_value(outputs->heap_value) &&
	    !heap_has_full_collection(profile->heap))
		say_once_at_the_end(
			outputs,
			"no full collection ran, so nothing can be told of what is alive; record for longer, or add --retainers; report --value alloc_space shows what was allocated");
}

/* The text view starts with the note. */
static void note_narrowing(const struct outputs *outputs, const struct output *output,
			   const struct narrowed *narrowed)
{
	if (is_narrowed(outputs, output) && narrowed->note && output->format != &text_format &&
	    !(output->format->needs & FORMAT_NEEDS_HEAP))
		say_once_at_the_end(outputs, narrowed->note);
}

bool outputs_write(const struct outputs *outputs, const struct profile *profile)
{
	g_autoptr(profile_t) values = values_of(outputs, profile);
	const struct profile *before = outputs->rendering.before;
	g_autoptr(profile_t) values_before = before ? values_of(outputs, before) : NULL;
	struct sources sources = { .whole = profile,
				   .plain = values ?: profile,
				   .before = values_before ?: before };
	const struct narrowed *narrowed = &sources.narrowed;
	bool has_failed = !narrow(outputs, &sources);
	bool is_cut_short = false;
	bool has_pprof = false;

	for (guint i = 0; i < outputs->list->len; i++) {
		const struct output *output = output_at(outputs, i);
		g_autoptr(GError) error = NULL;

		if (is_narrowed(outputs, output) && !narrowed->profile)
			continue;
		note_unit(outputs, output->format,
			  is_narrowed(outputs, output) ? narrowed->profile : sources.plain);
		note_narrowing(outputs, output, narrowed);
		if (write_output(outputs, output, &sources, &error)) {
			has_pprof |= output->format == &pprof_format;
		} else if (is_stdout(output->file.path) && error->code == EPIPE) {
			/* A reader that has seen enough, such as head, is no failure. */
			is_cut_short = true;
		} else {
			say("%s", error->message);
			has_failed = true;
		}
	}
	narrowed_clear(&sources.narrowed);
	profile_free(sources.narrowed_heap);
	note_unjudged_heap(outputs, profile);
	if ((has_failed || is_cut_short) && !has_pprof && outputs->is_of_recording &&
	    profile_sample_count(profile))
		rescue(outputs, profile);
	return !has_failed;
}
