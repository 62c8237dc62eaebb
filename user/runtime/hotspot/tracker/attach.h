/* Puts the agent into a JVM, unless that could harm it or the JVM has said no. */
#pragma once

#include "user/process/process.h"

struct jvm;

/* Gives a socket to the agent, or -1. Without an error, the JVM is still starting, or has ended. */
int attach_agent(struct jvm *jvm, GError **error);

bool jvm_has_ended(const struct process *process);
