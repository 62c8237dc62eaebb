/*
 * The labels of a sample, which belong to its thread. Those that have no member in struct thread
 * are kept as one string, sorted by key, so that equal sets are equal strings.
 */
#pragma once

#include "user/profile/profile.h"

#define LABEL_SERVICE "service_name"
#define LABEL_EXECUTABLE "executable"
#define LABEL_HOST "host"
#define LABEL_NODE "node"
#define LABEL_NAMESPACE "namespace"
#define LABEL_POD "pod"
#define LABEL_CONTAINER "container"
#define LABEL_CONTAINER_ID "container_id"

/* A set of labels that can be changed. It owns its keys and values. */
GTree *labels_new(void);

/* An empty or NULL value removes the label. */
void labels_set(GTree *labels, const char *key, const char *value);

/* The pairs are keys and values in turn, or NULL. */
void labels_set_all(GTree *labels, const GPtrArray *pairs);

/* These convert to and from the string that a thread has. */
char *labels_joined(GTree *labels);
GTree *labels_split(const char *joined);

#define FOR_EACH_LABEL(node, labels)                                                               \
	for (GTreeNode * (node) = g_tree_node_first(labels); node; (node) = g_tree_node_next(node))

/* The member of the thread that holds this label, or NULL if it has none. */
const char **thread_label_member(struct thread *thread, const char *key);

/* All of its labels but the numbers pid and tid. */
GTree *thread_labels(const struct thread *thread);

/* A profile from another tool or from 0.1.0 has no services, so its processes stand for them. */
static inline const char *thread_service(const struct thread *thread)
{
	return *thread->service ? thread->service : thread->process;
}

/* POD/CONTAINER in Kubernetes, else the start of the id; NULL outside a container. */
char *thread_container_name(const struct thread *thread);
