#include "user/runtime/hotspot/tracker/library.h"

__asm__(".pushsection .rodata\njvmti_agent:\n.incbin \"jvmti-agent.so\"\n"
	"jvmti_agent_end:\n.popsection");
extern const char jvmti_agent[] __attribute__((visibility("hidden")));
extern const char jvmti_agent_end[] __attribute__((visibility("hidden")));

GBytes *agent_library(void)
{
	return g_bytes_new_static(jvmti_agent, (uintptr_t)jvmti_agent_end - (uintptr_t)jvmti_agent);
}
