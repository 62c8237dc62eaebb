/* The service that a process belongs to, and the labels that say where it runs. */
#pragma once

#include "user/process/process.h"

#define MAX_SERVICE_NAME 200

struct service {
	char *name;	   /* NULL if the process's own name has to do */
	char *labels;	   /* as in labels.h; NULL until it has been looked for */
	char *container;   /* its id, or NULL */
	uint32_t version;  /* changes with any of these */
	bool is_own_name;  /* it came from a variable, and nothing overrides it */
	bool is_early;	   /* it was looked for during an exec */
	uint64_t retry_at; /* while its container has no name; or 0 */
	uint64_t retry_delay;
};

/*
 * Looks once, again after an exec that was under way, and for as long as a kubelet has not named
 * the container. `fallback` comes after the process's own variable and before all else, and may be
 * NULL.
 */
void service_update(struct service *service, struct process *process, const char *fallback,
		    uint64_t now, bool is_in_exec);
void service_clear(struct service *service);

/* These give NULL if they cannot tell. */
char *service_of_cgroup(const char *cgroup);
char *service_of_command(const char *program, const GPtrArray *arguments);
