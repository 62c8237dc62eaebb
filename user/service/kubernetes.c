#include "user/service/kubernetes.h"

#include "user/profile/labels.h"

/* A static pod has a hash of 32 digits in place of a UUID. */
#define UUID_LENGTH 36
#define HASH_LENGTH 32

/* From inside a pod, the path of another may lack the "kubepods" that they share. */
char *pod_uid_in(const char *cgroup)
{
	for (const char *next = cgroup; (next = strstr(next, "pod")); next++) {
		const char *uid = next + strlen("pod");
		size_t length = strspn(uid, "0123456789abcdef-_");

		if (length == UUID_LENGTH || length == HASH_LENGTH)
			return g_strdelimit(g_strndup(uid, length), "_", '-');
	}
	return NULL;
}

/* None of the three names can have an underscore. */
static bool take_names(const char *name, size_t length, GTree *labels)
{
	g_autofree char *start = g_strndup(name, length);
	g_auto(GStrv) parts = g_strsplit(start, "_", -1);

	if (g_strv_length(parts) != 3 || !*parts[0] || !*parts[1] || !*parts[2])
		return false;
	labels_set(labels, LABEL_POD, parts[0]);
	labels_set(labels, LABEL_NAMESPACE, parts[1]);
	labels_set(labels, LABEL_CONTAINER, parts[2]);
	return true;
}

/* The kubelet cuts a name that would be too long for a file, and so shortens the id. */
static size_t length_before_id(const char *name, const char *id)
{
	const char *dash = strrchr(name, '-');
	size_t digits = dash ? strspn(dash + 1, "0123456789abcdef") : 0;

	if (digits < SHORT_CONTAINER_ID || strncmp(dash + 1, id, digits) != 0)
		return 0;
	return strcmp(dash + 1 + digits, ".log") ? 0 : (size_t)(dash - name);
}

bool kubernetes_name_container(const char *directory, const char *id, GTree *labels)
{
	g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);

	for (const char *name; listing && (name = g_dir_read_name(listing));) {
		size_t length = length_before_id(name, id);

		if (length && take_names(name, length, labels))
			return true;
	}
	return false;
}
