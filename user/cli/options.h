/* The command line. */
#pragma once

#include "user/cli/quantities.h"
#include "user/files/profile_directory.h"
#include "user/format/format.h"
#include "user/profile/narrowing.h"
#include "user/push/pusher.h"
#include "user/record/recorder.h"

/* Each command says which groups of options it takes. */
enum option_group {
	OPTIONS_PIDS = 1 << 0,
	OPTIONS_SAMPLING = 1 << 1,
	OPTIONS_OUTPUT = 1 << 2,
	OPTIONS_JSON = 1 << 3,
	OPTIONS_INPUT = 1 << 4,
	OPTIONS_AGENT = 1 << 5,
	OPTIONS_HELP = 1 << 6, /* has only the options of every command */
};

#define ANY_COMMAND UINT_MAX

struct agent_options {
	uint64_t interval;
	struct profile_directory directory;
	struct push_options push;
	const char *metrics_address;
	GPtrArray *labels; /* keys and values in turn */
};

struct options {
	struct record_options record;
	GArray *pids;
	GPtrArray *process_names; /* from -p; their pids are added before the command runs */
	bool takes_all;
	uint64_t duration; /* 0 for no limit */
	bool leaves_environment;
	bool reads_all_dwarf;

	GPtrArray *output_paths;
	const struct format *format;
	const char *stats_path;
	struct render_options rendering;
	struct narrowing narrowing;
	const char *value_type;	 /* or NULL */
	const char *source_maps; /* a directory, or NULL */
	struct given_time since;
	struct given_time until;
	struct agent_options agent;
	bool json;
	bool compares;	 /* set by diff */
	bool has_screen; /* set by top */

	bool wants_help;
	bool wants_version;
	GPtrArray *given; /* the long names of the options that were typed */
	GPtrArray *operands;
	char **command; /* what follows "--", or NULL */
};

/* An option is declared here once. --help, the man page and the completion are made from this. */
struct option_kind {
	const char *name;
	char letter;
	bool is_in_usage; /* so --help needs no line for it */
	unsigned int groups;
	/* A switch sets the bool at this offset, and a text the string; any other has a parser. */
	size_t flag;
	size_t text;
	bool (*parse)(struct options *options, const char *text, GError **error);
	const struct push_protocol *protocol; /* of the server that the option names */

	const char *value;   /* what stands for its value in the help */
	const char *help;    /* {formats} and {extensions} are filled in */
	const char *more;    /* sentences that only the man page has */
	const char *choices; /* its values, with commas; or else `list` makes them */
	char *(*list)(void);
};

/* The last one has no name. */
extern const struct option_kind option_kinds[];

bool options_parse(struct options *options, unsigned int groups, int argc, char **argv,
		   GError **error);
void options_clear(struct options *options);

/* Takes KEY=VALUE for the agent, in place of any earlier label with that key. */
bool options_add_label(struct options *options, const char *text, GError **error);

bool options_has(const struct options *options, const char *name);
