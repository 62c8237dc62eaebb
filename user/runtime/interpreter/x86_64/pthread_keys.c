#include "user/runtime/interpreter/pthread_keys.h"

static const struct pthread_keys glibc_keys = {
	.values = 1296, .stride = 16, .value = 8, .count = 32
};
static const struct pthread_keys musl_keys = { .values = 128, .stride = 8, .count = 32 };

static bool uses_musl(const struct process *process)
{
	FOR_EACH_MAPPING (mapping, &process->space) {
		if (strstr(mapping->path, "musl") && strstr(mapping->path, ".so") &&
		    (strstr(mapping->path, "/ld-musl") ||
		     g_str_has_suffix(mapping->path, "/libc.so")))
			return true;
	}
	return false;
}

bool pthread_keys_find(struct process *process, struct pthread_keys *keys)
{
	*keys = uses_musl(process) ? musl_keys : glibc_keys;
	return true;
}
