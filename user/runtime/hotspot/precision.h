/* DebugNonSafepoints, which has HotSpot record what it inlines between safepoints too. */
#pragma once

#include "user/runtime/hotspot/jvm.h"

/* Finds libjvm's zeroed variables, among which the flag has to be. */
void precision_find_bounds(struct jvm *jvm, const struct mapping *libjvm);

/* These take a struct jvm, as the members of struct runtime do. */
bool precision_is_on(void *state);
void precision_turn_on(void *state, bool is_forced);
