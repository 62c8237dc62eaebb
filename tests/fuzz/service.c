/* The input is a command line, and also a cgroup's path. */
#include "user/service/service.h"

#include "tests/fuzz/common/views.h"
#include "user/service/command_line.h"
#include "user/service/kubernetes.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	g_autoptr(GPtrArray) arguments = command_line_read(memory_file(bytes, size));
	const char *first = arguments->len ? arguments->pdata[0] : "";

	g_free(service_of_command(first, arguments));
	g_free(service_of_cgroup(first));
	g_free(pod_uid_in(first));
	return 0;
}
