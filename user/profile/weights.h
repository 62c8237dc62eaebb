/* What a view's shares are shares of. A sample weighs its value. */
#pragma once

#include "user/profile/profile.h"

/* Whether it has CPU or wall time at one rate, so that counts of samples give the same shares. */
bool profile_weighs_samples(const struct profile *profile);

/* "samples", "page-faults" or "bytes of inuse_space". It is safe to print. */
char *weight_unit(const struct profile *profile);

/* "Total: 1.5 MiB of inuse_space" and a blank line, unless the weights are counts of samples. */
void write_total_weight(const struct profile *profile, GString *out);

/* "1.5 MiB of inuse_space" or "42000 page-faults". It is safe to print. */
char *total_weight(const struct profile *profile);

/* "1.5 MiB" */
char *size_text(uint64_t bytes);
