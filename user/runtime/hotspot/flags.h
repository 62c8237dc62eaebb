/* The JVM's table of its -XX flags. */
#pragma once

#include "user/runtime/hotspot/jvm.h"

/* Returns the flag's row, or 0. */
uint64_t flag_find(const struct jvm *jvm, const char *name);

/* `if_absent` is the result for a flag that this JVM does not have. */
bool flag_is_on(const struct jvm *jvm, const char *name, bool if_absent);
