#include "user/runtime/hotspot/tracker/library.h"

#include "resolve/base/embed.h"

EMBED(jvmti_agent, "", "jvmti-agent.so");

GBytes *agent_library(void)
{
	return g_bytes_new_static(jvmti_agent, (uintptr_t)jvmti_agent_end - (uintptr_t)jvmti_agent);
}
