/*
 * How a runtime follows sampled objects for -e heap. This is the one part of a runtime that enters
 * the target, so all that it starts there must stop by itself when jitprof is killed, and all that
 * comes back is untrusted.
 *
 * 1. `start` is asked every tenth of a second, until it gives a session or an error.
 * 2. `poll` then comes as often, and passes on what has happened since.
 * 3. `finish` comes once, when the recording ends or the process has gone, unless a poll has
 * failed.
 * 4. `close` ends the session in the target, and frees it.
 *
 * A session must not keep the runtime's state, which can be made anew at any time.
 */
#pragma once

#include "bpf/abi/heap.h"
#include "user/profile/heap_tracking.h"
#include "user/unwind/frame.h"

#define HEAP_SAMPLING_INTERVAL (512 * KIB) /* for a birth that comes without its weight */

struct heap_request {
	struct process *process;
	uint32_t max_rate;     /* in samples a second */
	uint64_t clock_offset; /* from CLOCK_MONOTONIC to the times of the births that a uprobe
				  gives */
	bool wants_retainers;
	const struct mapped_file *file; /* that has the runtime */
	bool (*read_user_signal)(const struct heap_request *request, struct signal_action *action);
	void *context;
};

struct sampled_object {
	uint64_t id;
	struct birth birth;			  /* the feed fills in its stack and its thread */
	const struct inline_chain *const *frames; /* the leaf first */
	size_t depth;
	bool is_truncated;
	const char *class;	 /* or NULL if the runtime does not tell it */
	const char *thread_name; /* or NULL for the process's */
	uint32_t tid;		 /* as jitprof sees it, or 0 */
};

/* Deaths, collections and retainers go straight to the profile, with `process` as its number. */
struct heap_feed {
	struct profile *profile;
	uint32_t process;
	uint64_t lost; /* the tracker adds the samples that it had no room for */
	void (*add_birth)(struct heap_feed *feed, const struct sampled_object *object);
	/* `kind` is "note", "hint" or "warning". The text is shown once, after the process's name.
	 */
	void (*say)(struct heap_feed *feed, const char *kind, const char *text);
};

struct heap_tracker {
	/* It may take some seconds. NULL without an error says that the runtime is still starting.
	 */
	void *(*start)(void *state, const struct heap_request *request, GError **error);
	/* It does not wait. False ends the session, with no error if the process has just ended. */
	bool (*poll)(void *session, struct heap_feed *feed, GError **error);
	/* It waits for the last news, and for the retainers if they are wanted. */
	bool (*finish)(void *session, struct heap_feed *feed, GError **error);
	void (*close)(void *session);

	/* The rest is optional. With these three, a uprobe in the runtime gives the births. */
	const char *sampling_function;
	const char *polling_function; /* what it allocates is not the program's */
	void (*note_birth)(void *session, struct heap_feed *feed, uint64_t id, struct birth birth);

	/* The first gives "NAME=value" for a command that jitprof starts, or NULL. */
	char *(*prepare_command)(char *const *command);
	void (*command_forked)(uint32_t pid);
	void (*command_ended)(void);
	/* Comes at each poll for a process that was refused, which may be waiting for a session. */
	void (*turn_away)(const struct process *process);
};
