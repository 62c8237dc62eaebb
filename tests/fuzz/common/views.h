#pragma once

#include "tests/fuzz/common/fuzz.h"
#include "user/profile/profile.h"

/* Renders the profile in every format. The variant chooses the options. */
void fuzz_views(const struct profile *profile, size_t variant);
