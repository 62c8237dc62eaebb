#include "user/cli/outputs.h"

#include <errno.h>
#include <unistd.h>

#include "user/cli/earlier_file.h"
#include "user/cli/invoker.h"
#include "user/cli/messages.h"
#include "user/cli/rescue.h"
#include "user/format/asm/listing.h"
#include "user/format/folded/folded.h"
#include "user/format/html/html.h"
#include "user/format/pprof/pprof.h"
#include "user/format/stats/stats.h"
#include "user/format/text/diff.h"
#include "user/format/text/text.h"
#include "user/format/tiers/tiers.h"
#include "user/profile/call_tree.h"
#include "user/profile/weights.h"

#define ROWS_ON_A_TERMINAL 30

struct output {
	struct output_file file;
	render_function *render;
	bool is_default; /* so the file that it replaces becomes PATH.old */
};

static const struct format formats[] = {
	{ "text", { ".txt" }, text_view, diff_view, false },
	{ "folded", { ".folded" }, folded_write, folded_write_diff, false },
	{ "pprof", { ".pb.gz", ".pprof" }, pprof_write, NULL, true },
	{ "html", { ".html" }, html_view, html_view, false },
	{ "tiers", { NULL }, tiers_view, NULL, false },
	{ "asm", { NULL }, asm_view, NULL, false },
};

const struct format *format_find(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		if (!strcmp(formats[i].name, name))
			return &formats[i];
	}
	return NULL;
}

char *format_names(void)
{
	GString *names = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		g_string_append_printf(names, "%s%s", i ? ", " : "", formats[i].name);
	return g_string_free(names, FALSE);
}

static const struct format *format_of_path(const char *path)
{
	g_autofree char *lower = g_ascii_strdown(path, -1);

	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		for (size_t j = 0; j < G_N_ELEMENTS(formats[i].extensions); j++) {
			if (formats[i].extensions[j] &&
			    g_str_has_suffix(lower, formats[i].extensions[j]))
				return &formats[i];
		}
	}
	return NULL;
}

static bool is_stdout(const char *path)
{
	return !strcmp(path, STANDARD_OUTPUT);
}

static bool add(struct outputs *outputs, struct output output, GError **error)
{
	const char *path = output.file.path;

	for (guint i = 0; i < outputs->list->len; i++) {
		if (!strcmp(g_array_index(outputs->list, struct output, i).file.path, path))
			return fail(error, "two outputs would go to %s; give each its own file",
				    is_stdout(path) ? "standard output" : path);
	}
	find_invoker(&output.file.owner, &output.file.group);
	g_array_append_val(outputs->list, output);
	return true;
}

static bool add_path(struct outputs *outputs, const char *path, const struct format *chosen,
		     GError **error)
{
	const struct format *format = format_of_path(path) ? format_of_path(path) : chosen;

	/* Views with no extension of their own are text too. */
	if (chosen && !chosen->extensions[0] && format == format_find("text"))
		format = chosen;
	if (!format && (is_stdout(path) || g_str_has_prefix(path, "/dev/")))
		format = format_find("text");
	if (!format)
		return fail(
			error,
			"cannot tell the format of %s; end it in .pb.gz, .folded, .html or .txt, or add -f",
			path);
	if (is_stdout(path) && format->is_binary && isatty(STDOUT_FILENO))
		return fail(error, "%s is binary; redirect it, or use -o FILE", format->name);
	if (outputs->compares && !format->render_diff)
		return fail(error, "a diff has no %s format; choose from text, folded, html",
			    format->name);
	outputs->data_goes_to_stdout |= is_stdout(path);

	render_function *render = outputs->compares ? format->render_diff : format->render;

	return add(outputs, (struct output){ .file.path = path, .render = render }, error);
}

static bool add_defaults(struct outputs *outputs, const struct options *options,
			 const char *default_path, GError **error)
{
	struct output pprof = { .file.path = default_path,
				.render = pprof_write,
				.is_default = true };
	struct output text = { .file.path = STANDARD_OUTPUT,
			       .render = outputs->compares ? diff_view : text_view };

	if (default_path && !add(outputs, pprof, error))
		return false;
	if (options->stats_path && is_stdout(options->stats_path))
		return true;
	return add(outputs, text, error);
}

static bool has_output(const struct outputs *outputs, render_function *render)
{
	for (guint i = 0; i < outputs->list->len; i++) {
		if (g_array_index(outputs->list, struct output, i).render == render)
			return true;
	}
	return false;
}

static bool has_format(const struct outputs *outputs, const struct format *format)
{
	return has_output(outputs, outputs->compares ? format->render_diff : format->render);
}

static bool check_split(const struct outputs *outputs, GError **error)
{
	unsigned int unused = outputs->rendering.split;

	if (has_output(outputs, text_view) || has_format(outputs, format_find("folded")) ||
	    has_format(outputs, format_find("html")))
		return true;
	if (has_output(outputs, diff_view))
		return !(unused & SPLITS_OF_OWNERS) ||
		       fail(error,
			    "a diff's table cannot be split by pid, thread or state; choose folded or html");
	/* It makes a recording read the lines of all native code. */
	if (outputs->is_of_recording)
		unused &= ~(unsigned int)SPLIT_LINE;
	return !unused || fail(error, "--split is for text, folded and html, and no output is one");
}

static bool check_options_are_used(const struct outputs *outputs, const struct options *options,
				   GError **error)
{
	if (options->format && !has_format(outputs, options->format))
		return fail(
			error,
			"no output would be in the format %s, since each file's extension names another; add -o - or -o FILE",
			options->format->name);
	if (options_has(options, "depth") && !has_output(outputs, tiers_view))
		return fail(error, "--depth is for -f tiers");
	if (options_has(options, "function") && !has_output(outputs, asm_view))
		return fail(error, "--function is for -f asm");
	return check_split(outputs, error);
}

bool outputs_plan(struct outputs *outputs, const struct options *options, const char *default_path,
		  GError **error)
{
	*outputs = (struct outputs){
		.list = g_array_new(FALSE, FALSE, sizeof(struct output)),
		.rendering = options->rendering,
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
		   (struct output){ .file.path = options->stats_path, .render = stats_write },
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
		if (!output_file_check(&g_array_index(outputs->list, struct output, i).file, error))
			return false;
	}
	return true;
}

static bool write_output(const struct outputs *outputs, const struct output *output,
			 const struct profile *profile, GError **error)
{
	struct render_options rendering = outputs->rendering;
	struct output_file file = output->file;
	g_autoptr(GString) contents = g_string_new(NULL);
	bool is_empty = outputs->is_of_recording && !profile_sample_count(profile);
	g_autofree char *old_path = NULL;

	if (is_stdout(file.path) && isatty(STDOUT_FILENO))
		rendering.max_rows = ROWS_ON_A_TERMINAL;
	output->render(profile, &rendering, contents);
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

/* The format has no place for a unit, and its readers take no comments. */
static void note_folded_unit(const struct outputs *outputs, const struct profile *profile)
{
	if (!has_format(outputs, format_find("folded")) || profile_weighs_samples(profile))
		return;

	g_autofree char *unit = weight_unit(profile);
	g_autofree char *line = g_strconcat("the folded counts are ", unit, NULL);

	if (!g_ptr_array_find_with_equal_func(outputs->last_words, line, g_str_equal, NULL))
		g_ptr_array_add(outputs->last_words, g_steal_pointer(&line));
}

bool outputs_write(const struct outputs *outputs, const struct profile *profile)
{
	bool has_failed = false;
	bool is_cut_short = false;
	bool has_pprof = false;

	note_folded_unit(outputs, profile);
	for (guint i = 0; i < outputs->list->len; i++) {
		const struct output *output = &g_array_index(outputs->list, struct output, i);
		g_autoptr(GError) error = NULL;

		if (write_output(outputs, output, profile, &error)) {
			has_pprof |= output->render == pprof_write;
		} else if (is_stdout(output->file.path) && error->code == EPIPE) {
			/* A reader that has seen enough, such as head, is no failure. */
			is_cut_short = true;
		} else {
			say("%s", error->message);
			has_failed = true;
		}
	}
	if ((has_failed || is_cut_short) && !has_pprof && outputs->is_of_recording &&
	    profile_sample_count(profile))
		rescue(outputs, profile);
	return !has_failed;
}
