#include "user/process/cgroup.h"

#define CONTAINER_ID_LENGTH 64

char *container_id_in(const char *cgroup)
{
	const char *id = NULL;

	while (*cgroup) {
		size_t length = strspn(cgroup, "0123456789abcdef");

		if (length == CONTAINER_ID_LENGTH)
			id = cgroup;
		cgroup += MAX(length, 1);
	}
	return id ? g_strndup(id, CONTAINER_ID_LENGTH) : NULL;
}

char *parse_cgroup(const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	const char *chosen = NULL;

	for (char **line = lines; *line; line++) {
		g_autofree char *container = container_id_in(*line);
		const char *path = strchr(*line, '/');

		if (path && (container || (!chosen && g_str_has_prefix(*line, "0::"))))
			chosen = path;
	}
	return g_strdup(chosen ? chosen : "");
}
