#include "user/push/otlp/conventions.h"

#include "user/profile/labels.h"
#include "user/service/kubernetes.h"

struct translation {
	const char *ours;
	const char *theirs;
};

static const struct translation attribute_names[] = {
	{ LABEL_SERVICE, "service.name" },
	{ LABEL_HOST, "host.name" },
	{ LABEL_EXECUTABLE, "process.executable.name" },
	{ "process", "process.title" },
	{ LABEL_CONTAINER_ID, "container.id" },
	{ LABEL_NODE, "k8s.node.name" },
	{ LABEL_NAMESPACE, "k8s.namespace.name" },
	{ LABEL_POD, "k8s.pod.name" },
	{ LABEL_CONTAINER, "k8s.container.name" },
	{ 0 },
};

static const struct translation frame_types[] = {
	{ "hotspot", "jvm" },	  { "v8", "v8js" },
	{ "dotnet", "dotnet" },	  { "mono", "dotnet" },
	{ "cpython", "cpython" }, { "ruby", "ruby" },
	{ "php", "php" },	  { "erlang", "beam" },
	{ "luajit", "luajit" },	  { 0 },
};

static const char *translated(const struct translation *table, const char *word)
{
	while (table->ours && strcmp(table->ours, word) != 0)
		table++;
	return table->theirs;
}

static void set_attribute(GTree *attributes, const char *label, const char *value)
{
	labels_set(attributes, translated(attribute_names, label) ?: label, value);
}

/* Servers make a series of each resource, so a pid goes with the samples and not here. */
GTree *otlp_resource_of(const struct thread *thread, const struct encoding *encoding)
{
	g_autoptr(GTree) found = labels_split(thread->labels);
	g_autofree char *pod_uid = pod_uid_in(thread->cgroup);
	const GPtrArray *given = encoding->labels;
	GTree *attributes = labels_new();

	labels_set(attributes, "os.type", "linux");
	labels_set(attributes, "k8s.pod.uid", pod_uid);
	set_attribute(attributes, LABEL_HOST, g_get_host_name());
	set_attribute(attributes, "process", thread->process);
	set_attribute(attributes, LABEL_CONTAINER_ID, thread->container);
	FOR_EACH_LABEL (label, found)
		set_attribute(attributes, g_tree_node_key(label), g_tree_node_value(label));
	labels_set_all(attributes, encoding->attributes);
	/* The service has already been chosen with those in mind. */
	set_attribute(attributes, LABEL_SERVICE,
		      *thread_service(thread) ? thread_service(thread) : "unknown_service");
	for (guint i = 0; i < given->len; i += 2) {
		/* The label host is there even if nobody gave it. */
		if (strcmp(given->pdata[i], LABEL_HOST) != 0 ||
		    strcmp(given->pdata[i + 1], g_get_host_name()) != 0)
			set_attribute(attributes, given->pdata[i], given->pdata[i + 1]);
	}
	return attributes;
}

const char *otlp_frame_type(const struct module *module, const struct function *function)
{
	switch (module->kind) {
	case MODULE_KERNEL:
		return "kernel";
	case MODULE_JIT:
		return translated(frame_types, module->tier->runtime);
	case MODULE_NATIVE:
		if (function && g_str_has_suffix(function->file, ".go"))
			return "go";
		return function && g_str_has_suffix(function->file, ".rs") ? "rust" : "native";
	default:
		return NULL;
	}
}
