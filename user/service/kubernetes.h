/* What a kubelet's cgroups and log files tell of a container, without the API server. */
#pragma once

#include "resolve/base/base.h"

/* A link in here is named POD_NAMESPACE_CONTAINER-ID.log. Only the names are read. */
#define CONTAINER_LOGS "/var/log/containers"

/* Gives the uid of the pod whose cgroup this is, under either cgroup driver, or NULL. */
char *pod_uid_in(const char *cgroup);

/* Sets the labels pod, namespace and container. False if the directory has no such name. */
bool kubernetes_name_container(const char *directory, const char *id, GTree *labels);
