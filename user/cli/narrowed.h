/* What a command's views show under --own, --focus, --ignore and --thread. */
#pragma once

#include "user/profile/narrowing.h"

struct narrowed {
	struct profile *profile;
	struct profile *before; /* in a diff */
	char *note;		/* says how much was kept; NULL if no sample could be dropped */
};

/* `before` may be NULL. */
bool narrowed_init(struct narrowed *narrowed, const struct narrowing *narrowing,
		   const struct profile *profile, const struct profile *before, GError **error);
void narrowed_clear(struct narrowed *narrowed);
