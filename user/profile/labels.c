#include "user/profile/labels.h"

/* Keys and values take turns, with this after each. */
#define SEPARATOR "\x1f"

static const struct {
	const char *key;
	size_t offset;
} members[] = {
	{ "thread", offsetof(struct thread, name) },
	{ "process", offsetof(struct thread, process) },
	{ "runtime", offsetof(struct thread, runtime) },
	{ LABEL_CONTAINER_ID, offsetof(struct thread, container) },
	{ "cgroup", offsetof(struct thread, cgroup) },
	{ "state", offsetof(struct thread, state) },
	{ LABEL_SERVICE, offsetof(struct thread, service) },
};

static int compare_keys(const void *left, const void *right, void *context G_GNUC_UNUSED)
{
	return strcmp(left, right);
}

GTree *labels_new(void)
{
	return g_tree_new_full(compare_keys, NULL, g_free, g_free);
}

void labels_set(GTree *labels, const char *key, const char *value)
{
	if (*key && value && *value)
		g_tree_insert(labels, g_strdelimit(g_strdup(key), SEPARATOR, '?'),
			      g_strdelimit(g_strdup(value), SEPARATOR, '?'));
	else
		g_tree_remove(labels, key);
}

void labels_set_all(GTree *labels, const GPtrArray *pairs)
{
	for (guint i = 0; pairs && i < pairs->len; i += 2)
		labels_set(labels, pairs->pdata[i], pairs->pdata[i + 1]);
}

char *labels_joined(GTree *labels)
{
	GString *joined = g_string_new(NULL);

	FOR_EACH_LABEL (label, labels)
		g_string_append_printf(joined, "%s" SEPARATOR "%s" SEPARATOR,
				       (const char *)g_tree_node_key(label),
				       (const char *)g_tree_node_value(label));
	return g_string_free(joined, FALSE);
}

GTree *labels_split(const char *joined)
{
	g_auto(GStrv) parts = g_strsplit(joined, SEPARATOR, -1);
	GTree *labels = labels_new();

	for (char **part = parts; part[0] && part[1]; part += 2)
		labels_set(labels, part[0], part[1]);
	return labels;
}

const char **thread_label_member(struct thread *thread, const char *key)
{
	for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
		if (*key == *members[i].key && !strcmp(key, members[i].key))
			return G_STRUCT_MEMBER_P(thread, members[i].offset);
	}
	return NULL;
}

GTree *thread_labels(const struct thread *thread)
{
	GTree *labels = labels_split(thread->labels);

	for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
		labels_set(labels, members[i].key,
			   G_STRUCT_MEMBER(const char *, thread, members[i].offset));
	return labels;
}

char *thread_container_name(const struct thread *thread)
{
	g_autoptr(GTree) labels = labels_split(thread->labels);
	const char *pod = g_tree_lookup(labels, LABEL_POD);
	const char *container = g_tree_lookup(labels, LABEL_CONTAINER);

	if (pod && container)
		return g_strconcat(pod, "/", container, NULL);
	return *thread->container ? g_strndup(thread->container, SHORT_CONTAINER_ID) : NULL;
}
