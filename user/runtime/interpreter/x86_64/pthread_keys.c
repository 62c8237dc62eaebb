#include "user/runtime/interpreter/pthread_keys.h"

const struct pthread_keys glibc_pthread_keys = {
	.values = 1296, .stride = 16, .value = 8, .count = 32
};
const struct pthread_keys musl_pthread_keys = { .values = 128, .stride = 8, .count = 32 };
