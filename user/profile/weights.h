/* A sample weighs its value. These functions name and format such weights for the views. */
#pragma once

#include "user/profile/profile.h"

/* Tells whether the profile has one rate of CPU or wall time, so that counts give true shares. */
bool profile_weighs_samples(const struct profile *profile);

/* "samples", "page-faults" or "bytes of inuse_space". It is safe to print. */
char *weight_unit(const struct profile *profile);

/* "Total: 1.5 MiB of inuse_space" and a blank line, unless the weights are counts of samples. */
void write_total_weight(const struct profile *profile, GString *out);

/* "1.5 MiB of inuse_space" or "42000 page-faults". It is safe to print. */
char *total_weight(const struct profile *profile);

/* "1.5 MiB" */
char *size_text(uint64_t bytes);
