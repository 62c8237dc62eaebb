/* The events that can be sampled. */
#pragma once

#include "user/record/source.h"

#define DEFAULT_EVENT "cpu"

/* NULL for an unknown name. */
const struct event *event_find(const char *name);
char *event_names(void);
