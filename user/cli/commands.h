/* Each command gets its parsed options, and gives the status to exit with. */
#pragma once

#include "user/cli/outputs.h"

struct command {
	const char *name;
	unsigned int option_groups;
	int (*run)(struct options *options);

	/* These are for --help. The default command has only examples. */
	const char *operands;
	const char *summary;
	const char *description;
	const char *examples; /* one on each line */
};

/* The last one has no name, and is the default. */
extern const struct command commands[];

/* Gives the default for any other name, and for NULL. */
const struct command *command_find(const char *name);

int record_command(struct options *options);
int agent_command(struct options *options);
int doctor_command(struct options *options);
int help_command(struct options *options);
int resolve_command(struct options *options);
int report_command(struct options *options);
int diff_command(struct options *options);
int top_command(struct options *options);
