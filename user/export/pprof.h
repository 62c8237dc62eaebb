/* pprof, the format in which profiles are stored. */
#pragma once

#include "user/profile/rendering.h"

#define PPROF_FORMAT_VERSION 1

/* Compressed with gzip. */
render_function pprof_write;

/* From unpacked bytes; see input_file_read. */
bool pprof_read(const uint8_t *bytes, size_t size, struct profile **profile, GError **error);
