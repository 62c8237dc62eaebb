/* Durations, sizes and moments, as people write them. */
#pragma once

#include "resolve/base/base.h"

/* A smaller bare number, such as 1430 or 20300131, could mean anything. */
#define FIRST_UNIX_TIME (100000000 * SECOND)

struct given_time {
	uint64_t time; /* CLOCK_REALTIME, unless it is from the start */
	bool is_from_start;
};

/* Each gives 0 if the text is no such thing. */
uint64_t duration_in(const char *text);
uint64_t size_in(const char *text);

bool take_duration(uint64_t *duration, const char *text, GError **error);

/*
 * A date or a time of today, local unless it has a zone; UNIX seconds; a duration ago; or + and a
 * duration from the start.
 */
bool take_time(struct given_time *given, const char *text, GError **error);
