/* The agent's shared library, which jitprof carries inside it. */
#pragma once

#include "resolve/base/base.h"

GBytes *agent_library(void);
