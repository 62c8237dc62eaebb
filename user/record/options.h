/* What a recording is asked to do. */
#pragma once

#include "resolve/debug/debug_files.h"
#include "user/capture/capture.h"

struct event;

struct record_options {
	struct capture_options capture;
	const struct event *event;
	unsigned int states;	 /* a bit for each state to sample, if the source has states */
	const GArray *pids;	 /* with SCOPE_PROCESSES: these and their descendants */
	bool awaits_exec;	 /* they are sampled from their next exec on */
	bool takes_native;	 /* and not only JIT processes */
	bool asks_for_tables;	 /* of runtimes that can start one while they run */
	bool asks_for_precision; /* of runtimes that can record what they inline everywhere */
	bool finds_retainers;
	bool asks_debuginfod;
	enum dwarf_use dwarf;
	bool keeps_code;
	const char *default_service; /* of processes that name none themselves, or NULL */
	const char *table;	     /* another JIT table, or NULL */
};
