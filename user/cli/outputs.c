#include "user/cli/outputs.h"

#include <unistd.h>

#include "user/cli/invoker.h"
#include "user/cli/messages.h"
#include "user/export/folded.h"
#include "user/export/pprof.h"
#include "user/export/stats.h"
#include "user/view/diff.h"
#include "user/view/html.h"
#include "user/view/listing.h"
#include "user/view/text.h"
#include "user/view/tiers.h"

#define ROWS_ON_A_TERMINAL 30

struct output {
	struct output_file file;
	render_function *render;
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

static bool add(struct outputs *outputs, struct output_file file, render_function *render,
		GError **error)
{
	struct output output = { file, render };

	for (guint i = 0; i < outputs->list->len; i++) {
		if (!strcmp(g_array_index(outputs->list, struct output, i).file.path, file.path))
			return fail(error, "two outputs would go to %s; give each its own file",
				    is_stdout(file.path) ? "standard output" : file.path);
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
	return add(outputs, (struct output_file){ .path = path },
		   outputs->compares ? format->render_diff : format->render, error);
}

static bool add_defaults(struct outputs *outputs, const struct options *options,
			 const char *default_path, GError **error)
{
	if (default_path &&
	    !add(outputs, (struct output_file){ .path = default_path, .keeps_old = true },
		 pprof_write, error))
		return false;
	if (options->stats_path && is_stdout(options->stats_path))
		return true;
	return add(outputs, (struct output_file){ .path = STANDARD_OUTPUT },
		   outputs->compares ? diff_view : text_view, error);
}

bool outputs_plan(struct outputs *outputs, const struct options *options, const char *default_path,
		  GError **error)
{
	*outputs = (struct outputs){
		.list = g_array_new(FALSE, FALSE, sizeof(struct output)),
		.rendering = options->rendering,
		.compares = options->compares,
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
	return !options->stats_path ||
	       add(outputs, (struct output_file){ .path = options->stats_path }, stats_write,
		   error);
}

void outputs_clear(struct outputs *outputs)
{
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

bool outputs_write(const struct outputs *outputs, const struct profile *profile)
{
	bool all_written = true;

	for (guint i = 0; i < outputs->list->len; i++) {
		const struct output *output = &g_array_index(outputs->list, struct output, i);
		struct render_options rendering = outputs->rendering;
		g_autoptr(GString) contents = g_string_new(NULL);
		g_autoptr(GError) error = NULL;

		if (is_stdout(output->file.path) && isatty(STDOUT_FILENO))
			rendering.max_rows = ROWS_ON_A_TERMINAL;
		output->render(profile, &rendering, contents);
		if (!output_file_write(&output->file, contents, &error)) {
			say("%s", error->message);
			all_written = false;
		} else if (output->file.keeps_old) {
			say("saved %s", output->file.path);
		}
	}
	return all_written;
}
