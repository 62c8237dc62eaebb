/* Where in its file a runtime tells of allocations. */
#pragma once

#include "user/runtime/runtime_set.h"

struct uprobe_place {
	uint64_t offset;
	int fd;
	enum uprobe_kind kind;
};

/* Why a process's allocations cannot be sampled, or NULL. It may only be starting. */
const char *allocation_obstacle(const struct runtime_set *set);

/* Of a main runtime with no obstacle. Gives how many there are, or 0 with an error. */
size_t uprobe_places_find(const struct runtime_set *set, struct uprobe_place places[MAX_UPROBES],
			  GError **error);
