/* V8, as Node embeds it. */
#pragma once

#include "user/runtime/runtime.h"

extern const struct runtime v8_runtime;
