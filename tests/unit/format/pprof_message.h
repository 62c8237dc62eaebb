/* What the pprof writer makes of a profile, as protobuf-c reads it. */
#pragma once

#include "profile.pb-c.h"
#include "user/profile/profile.h"

Pprof__Profile *written_as_pprof(const struct profile *profile);
