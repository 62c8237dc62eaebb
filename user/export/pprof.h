/* pprof, the format in which profiles are stored. */
#pragma once

#include "user/profile/rendering.h"

#define PPROF_FORMAT_VERSION 1

/* Compressed with gzip. */
render_function pprof_write;
