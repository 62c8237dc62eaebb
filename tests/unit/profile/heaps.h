/* A made-up recording of -e heap, whose truth is known. */
#pragma once

#include "tests/unit/profile/profiles.h"
#include "user/profile/heap_tracking.h"

#define HEAP_START (UINT64_C(1800000000) * SECOND)
#define OBJECT_BYTES 1024

/* The last name is the class. */
uint32_t add_heap_stack(struct profile *profile, const char *const *names);

/*
 * Ten seconds with a collection of this kind every half second. In each tenth of a second, `leak`
 * makes an object that it keeps, `brief` and `lasting` make two that live 1 s and 5 s, and `churn`
 * makes twenty of garbage. Ten more of `late` come after the last collection.
 */
struct profile *leaking_profile(enum collection_kind kind);
