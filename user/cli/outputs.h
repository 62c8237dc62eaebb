/* The formats, and where each result of a command goes. */
#pragma once

#include "user/cli/options.h"
#include "user/files/output_file.h"

struct format {
	const char *name;
	const char *extensions[2];
	render_function *render;
	render_function *render_diff; /* or NULL */
	bool is_binary;
};

const struct format *format_find(const char *name);
char *format_names(void);

struct outputs {
	GArray *list;
	struct render_options rendering;
	bool data_goes_to_stdout;
	bool compares;
	bool is_of_recording;
	GPtrArray *last_words; /* said at the end, when no screen or command is in the way */
};

/*
 * Fails on wrong usage. With neither -o nor -f, the text view goes to stdout and a pprof file to
 * default_path, if there is one. Only a recording has one.
 */
bool outputs_plan(struct outputs *outputs, const struct options *options, const char *default_path,
		  GError **error);
void outputs_clear(struct outputs *outputs);

bool outputs_check(const struct outputs *outputs, GError **error);

/*
 * Writes as many as it can, and says why for each that fails. If one fails and a recording is then
 * in no pprof output, it is saved elsewhere. An empty recording sets earlier files aside.
 * outputs_clear says where these went.
 */
bool outputs_write(const struct outputs *outputs, const struct profile *profile);
