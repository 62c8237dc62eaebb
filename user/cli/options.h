/* The command line. */
#pragma once

#include "user/files/profile_directory.h"
#include "user/profile/rendering.h"
#include "user/push/pusher.h"
#include "user/record/recorder.h"

/* Each command says which groups of options it takes. */
enum option_group {
	OPTIONS_PIDS = 1 << 0,
	OPTIONS_SAMPLING = 1 << 1,
	OPTIONS_OUTPUT = 1 << 2,
	OPTIONS_JSON = 1 << 3,
	OPTIONS_SPAN = 1 << 4,
	OPTIONS_AGENT = 1 << 5,
	OPTIONS_INPUT = 1 << 6,
};

struct agent_options {
	uint64_t interval;
	struct profile_directory directory;
	struct push_options push;
	GPtrArray *labels; /* keys and values in turn */
};

struct options {
	struct record_options record;
	GArray *pids;
	bool takes_all;
	uint64_t duration; /* 0 for no limit */
	bool leaves_environment;
	bool reads_all_dwarf;

	GPtrArray *output_paths;
	const struct format *format;
	const char *stats_path;
	struct render_options rendering;
	const char *value_type; /* or NULL */
	uint64_t since;		/* CLOCK_REALTIME */
	uint64_t until;
	struct agent_options agent;
	bool json;
	bool compares; /* set by diff */

	bool wants_help;
	bool wants_version;
	GPtrArray *given; /* the long names of the options that were typed */
	GPtrArray *operands;
	char **command; /* what follows "--", or NULL */
};

bool options_parse(struct options *options, unsigned int groups, int argc, char **argv,
		   GError **error);
void options_clear(struct options *options);

bool options_has(const struct options *options, const char *name);
