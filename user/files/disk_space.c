#include "user/files/disk_space.h"

#include <errno.h>

#define FIRST_PAUSE (60 * SECOND)

GQuark errno_domain(void)
{
	return g_quark_from_static_string("jitprof-errno");
}

bool is_disk_full(const GError *error)
{
	return g_error_matches(error, errno_domain(), ENOSPC) ||
	       g_error_matches(error, errno_domain(), EDQUOT);
}

static uint64_t blocks_of(uint64_t size)
{
	return (size + DISK_BLOCK_SIZE - 1) / DISK_BLOCK_SIZE;
}

bool write_with_eviction(const struct eviction *eviction, struct eviction_pause *pause,
			 uint64_t size, GError **error)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC);
	uint64_t budget = now < pause->ends_at ? 0 : 2 * blocks_of(size);
	uint64_t freed = 0;
	GError *failure = NULL;

	while (!eviction->write(eviction->context, &failure) && is_disk_full(failure) &&
	       freed < budget) {
		uint64_t deleted = eviction->delete_oldest(eviction->context, !freed);

		if (!deleted)
			break;
		freed += blocks_of(deleted);
		g_clear_error(&failure);
	}
	if (!failure) {
		*pause = (struct eviction_pause){ 0 };
		return true;
	}
	if (freed) {
		pause->length = MAX(2 * pause->length, FIRST_PAUSE);
		pause->ends_at = now + pause->length;
	}
	g_propagate_error(error, failure);
	return false;
}
