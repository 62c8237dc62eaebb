/*
 * Servers keep a series for each set of labels, and targets choose many of those labels. So this
 * bounds how many sets an agent sends in an hour. The samples of any further ones are kept.
 */
#pragma once

#include "user/profile/profile.h"

#define MAX_SERVICES 500
#define MAX_SERIES 2000
#define MAX_NEW_NAMES_OF_PROCESS 8 /* in an interval */
#define OTHER_SERIES "other"

struct series_limit;

struct series_limit *series_limit_new(void);
void series_limit_free(struct series_limit *limit);

/* Takes labels from the threads that are past a limit, and tells how many samples those have. */
uint64_t series_limit_apply(struct series_limit *limit, struct profile *profile, uint64_t now);
