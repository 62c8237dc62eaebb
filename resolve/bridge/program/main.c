#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "resolve/bridge/program/services.h"

static void read_whole(void *buffer, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = read(STDIN_FILENO, (char *)buffer + done, size - done);

		if (count <= 0)
			_exit(EXIT_SUCCESS);
		done += (size_t)count;
	}
}

static void write_whole(const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = write(STDIN_FILENO, (const char *)bytes + done, size - done);

		if (count <= 0)
			_exit(EXIT_SUCCESS);
		done += (size_t)count;
	}
}

char *read_field(size_t *size)
{
	uint32_t length;

	read_whole(&length, sizeof(length));

	char *field = calloc((size_t)length + 1, 1);

	if (!field)
		_exit(EXIT_FAILURE);
	read_whole(field, length);
	if (size)
		*size = length;
	return field;
}

void write_field(const void *bytes, size_t size)
{
	write_whole(&(uint32_t){ (uint32_t)size }, sizeof(uint32_t));
	write_whole(bytes, size);
}

void write_text(const char *text)
{
	write_field(text, text ? strlen(text) : 0);
}

void *load_function(const char *library, const char *name)
{
	void *handle = dlopen(library, RTLD_LAZY);
	void *function = handle ? dlsym(handle, name) : NULL;

	if (!function) {
		write_text(dlerror());
		_exit(EXIT_FAILURE);
	}
	return function;
}

int main(int argc, char **argv)
{
	const char *service = argv[argc - 1];

	prctl(PR_SET_NAME, argv[0]);
	if (!strcmp(service, BRIDGE_POST))
		serve_posts();
	else if (!strcmp(service, BRIDGE_DEBUGINFOD))
		serve_debuginfod();
	else if (!strcmp(service, BRIDGE_USER))
		serve_users();
	return EXIT_FAILURE;
}
