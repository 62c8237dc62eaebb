/* The user who ran sudo, on whose behalf commands run and files are written. */
#pragma once

#include <sys/types.h>

#include "resolve/base/base.h"

/* Returns false, and -1 for both ids, unless jitprof runs as root under sudo. */
bool find_invoker(uid_t *uid, gid_t *gid);

/* The account of that user. One that the host does not know has no name, home or other group. */
typedef struct invoker {
	uid_t uid;
	gid_t gid;
	GString *name;
	GString *home;
	GString *groups; /* an array of gid_t */
} invoker_t;

/* Returns NULL if there is no such user. */
struct invoker *invoker_look_up(void);
void invoker_free(struct invoker *invoker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(invoker_t, invoker_free)

/* Takes on that user's ids, groups and home. */
bool become_invoker(const struct invoker *invoker);
