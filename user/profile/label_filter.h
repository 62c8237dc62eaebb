/* Chooses threads by their labels, as --label does for report and diff. */
#pragma once

#include "user/profile/profile.h"

struct label_filter;

/* Takes KEY=VALUE, KEY!=VALUE or KEY=~REGEX, and first makes the filter if it is NULL. */
bool label_filter_add(struct label_filter **filter, const char *text, GError **error);
void label_filter_free(struct label_filter *filter);

/* The options as they were typed, with a space after each. */
const char *label_filter_text(const struct label_filter *filter);

/* A thread must match one of the values of each key, and no value that is excluded. */
bool label_filter_keeps(const struct label_filter *filter, const struct thread *thread);

/* Fails if no thread of the profiles has one of the keys. `other` may be NULL. */
bool label_filter_check_keys(const struct label_filter *filter, const struct profile *profile,
			     const struct profile *other, GError **error);

/* Fails if a regular expression has given up. The filter may be NULL. */
bool label_filter_check(const struct label_filter *filter, GError **error);
