/* What node --cpu-prof and Chrome's DevTools save. jitprof only reads it. */
#pragma once

#include "user/format/format.h"

extern const struct format cpuprofile_format;
