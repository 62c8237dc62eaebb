/* Durations, sizes and moments, as people write them. */
#pragma once

#include "resolve/base/base.h"

/* Each gives 0 if the text is no such thing. */
uint64_t duration_in(const char *text);
uint64_t size_in(const char *text);

bool take_duration(uint64_t *duration, const char *text, GError **error);

/* A date or a time of today, local unless it has a zone; UNIX seconds; or a duration ago. */
bool take_moment(uint64_t *moment, const char *text, GError **error);
