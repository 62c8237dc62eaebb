/* One recording, from choosing its targets until something ends it. */
#pragma once

#include "user/cli/child.h"
#include "user/cli/leftovers.h"
#include "user/cli/outputs.h"

#define DEFAULT_OUTPUT "jitprof.pb.gz"

struct session {
	struct recorder *recorder;
	struct child child;	     /* its pid is 0 if there is no command */
	struct leftovers *leftovers; /* NULL if the command gets no switches */
	GArray *watched; /* pollfds: signals, exits of children, the recorder, and a pidfd for each
			    target */
	GArray *polled;	 /* the targets, on a kernel without pidfds */
	unsigned int targets_left;
	uint64_t started_at;
	uint64_t deadline;
	enum interruption interruption;
	bool asks_debuginfod;
	int failure_status; /* what to exit with if session_start fails */
};

/* Settles what the target options mean together. Fails on wrong usage. */
bool session_check_options(struct options *options, GError **error);

/* Tells the user why, if it fails. */
bool session_start(struct session *session, struct options *options, bool stdout_is_taken);

/* Works until a time has passed. False once the recording is over. */
bool session_run_for(struct session *session, uint64_t time);

/* Stops sampling, ends the command, waits for debug files, and gives the status to exit with. */
int session_end(struct session *session);

/* After recorder_finish, their last reader: removes the files that the command's switches caused.
 */
void session_close(struct session *session);

/* Checks the targets and the outputs of a command that samples, and then runs it. */
int run_with_outputs(struct options *options, int (*run)(struct options *, const struct outputs *));
