/* HotSpot's template interpreter, which the JVM generates when it starts. */
#pragma once

#include "user/runtime/hotspot/layout.h"

/* Returns its transitions in the order of their addresses, or NULL until it has been generated. */
GArray *interpreter_read(struct process *process, const struct hotspot_layout *layout);
