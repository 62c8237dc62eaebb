/* The regular expressions that the user gave for one option. */
#pragma once

#include "resolve/base/base.h"

struct pattern;

/* Adds an alternative, and first makes the pattern if it is NULL. `option` is for messages. */
bool pattern_add(struct pattern **pattern, const char *option, const char *text, GError **error);
void pattern_free(struct pattern *pattern);

/* The text as it was typed, with "|" between the alternatives. */
const char *pattern_text(const struct pattern *pattern);

/*
 * Tells whether a part of the name matches, or is the very text that was typed, so that a name can
 * be pasted. A pattern that takes too long gives up, and then matches nothing.
 */
bool pattern_matches(struct pattern *pattern, const char *name);

/* Fails if the pattern, which may be NULL, has given up. */
bool pattern_check(const struct pattern *pattern, GError **error);
