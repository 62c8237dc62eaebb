/* Small profiles, for the tests of the model and of what is made from it. */
#pragma once

#include "tests/unit/unit.h"
#include "user/format/format.h"

#define TEST_PERIOD 1000

/* The names of a stack's frames, from the root on. */
#define FRAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct profile *cpu_profile_new(void);

/* The main thread of a process. */
uint32_t add_process(struct profile *profile, uint32_t pid, const char *name);

/* Every frame gets a new location. */
void add_stack(struct profile *profile, uint32_t thread, uint64_t count, const char *const *names);

/* The result lasts as long as the test. */
const char *rendered(render_function *render, const struct profile *profile,
		     struct render_options options);
