/* HotSpot, the JVM of OpenJDK. Tests drive it through these, with no libjvm to attach to. */
#pragma once

#include "user/runtime/hotspot/jvm.h"

struct jvm *jvm_new(struct process *process, const struct vm_exports *exports);
void jvm_free(struct jvm *jvm);

void jvm_begin_sample(void *state, const struct snapshot *snapshot);
step_function jvm_step;
