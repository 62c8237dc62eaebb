#include <stdlib.h>
#include <unistd.h>

#include "resolve/bridge/program/services.h"

#define LIBRARY "libdebuginfod.so.1"

void serve_debuginfod(void)
{
	void *(*begin)(void) = load_function(LIBRARY, "debuginfod_begin");
	int (*find)(void *, const char *, int, char **) =
		load_function(LIBRARY, "debuginfod_find_debuginfo");
	void *client = begin();

	write_text(client ? "" : "debuginfod_begin failed");
	while (client) {
		char *build_id = read_field(NULL);
		char *path = NULL;
		int fd = find(client, build_id, 0, &path);

		write_text(fd >= 0 ? path : "");
		if (fd >= 0)
			close(fd);
		free(path);
		free(build_id);
	}
}
