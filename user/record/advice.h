/* The words of a hint, for each cause and each runtime. */
#pragma once

#include "user/profile/interpreters.h"
#include "user/runtime/runtime_set.h"

#define RING_ADVICE "the ring buffer overflowed; use a lower -F or a larger --buffer"

/* For any cause but UNNAMED_INTERPRETED. */
char *advice_for_cause(enum cause cause, const struct runtime_set *runtimes,
		       const struct process *process);

char *advice_for_interpreter(const struct interpreter *interpreter,
			     const struct runtime_set *runtimes, const struct process *process);

/* NULL if the runtime has no switch for it. */
char *advice_for_inexact(const struct runtime_set *runtimes, bool has_asked_for_precision);
