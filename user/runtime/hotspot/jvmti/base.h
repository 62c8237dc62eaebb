/*
 * The agent runs inside a JVM. It is linked against no C library, and calls only functions that
 * every version of glibc and musl has, so it works with whichever the JVM has loaded.
 */
#pragma once

#include <stdbool.h>
#include <sys/mman.h>
#include <time.h>

#include "user/runtime/hotspot/jvmti/tables.h"

#define MILLISECOND UINT64_C(1000000)
#define SECOND (1000 * MILLISECOND)
#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15) /* for hashing */
#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static inline uint64_t time_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

static inline void nap(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = 5 * MILLISECOND }, NULL);
}

/* Unlike malloc's, this memory goes back to the kernel when it is freed. */
static inline void *map_zeros(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static inline uint32_t jdk_version(struct jvmti *jvmti)
{
	int32_t version = 0;

	CALL(jvmti, GetVersionNumber, &version);
	return (uint32_t)version >> 16 & 0xfff;
}

/* No exception may stay pending on the agent's thread. */
static inline bool has_thrown(struct jni *jni)
{
	if (!CALL(jni, ExceptionCheck))
		return false;
	CALL(jni, ExceptionClear);
	return true;
}

/* A global reference in HotSpot points to a slot with the address. It is only ever compared. */
static inline uintptr_t address_of(const struct handle *reference)
{
	return *(const volatile uintptr_t *)((uintptr_t)reference & ~(uintptr_t)3);
}
