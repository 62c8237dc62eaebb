/* Plans where each result of a command goes and in which format, and writes them. */
#pragma once

#include "user/cli/options.h"
#include "user/files/output_file.h"
#include "user/format/registry.h"

struct outputs {
	GArray *list;
	struct render_options rendering;
	struct narrowing narrowing;
	const char *heap_value; /* the type of a heap profile that views show */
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

/* Returns a chosen format that has this need of a recording, or NULL. */
const struct format *outputs_format_needing(const struct options *options, enum format_need need);

bool outputs_check(const struct outputs *outputs, GError **error);

/* Refuses a profile that lacks what a view needs, or whose outputs would be out of proportion. */
bool outputs_check_size(const struct outputs *outputs, const struct profile *profile,
			GError **error);

/*
 * Writes as many as it can, and says why for each that fails. If one fails and a recording is then
 * in no pprof output, it is saved elsewhere. An empty recording sets earlier files aside.
 * outputs_clear says where these went. The counters, and a recording's pprof, are never narrowed.
 */
bool outputs_write(const struct outputs *outputs, const struct profile *profile);
