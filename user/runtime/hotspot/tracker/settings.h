/* What the agent is told of a JVM's collector. */
#pragma once

#include "user/runtime/hotspot/jvmti/protocol.h"

struct jvm;

void settings_choose_collector(const struct jvm *jvm, struct agent_settings *settings);
