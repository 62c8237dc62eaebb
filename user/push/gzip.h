/* Compresses a request's body, and takes it apart again. */
#pragma once

#include "resolve/base/base.h"

bool is_gzip(const void *bytes, size_t size);
GString *gzip_pack(const void *bytes, size_t size);

/* NULL if it is damaged, or larger than any request that jitprof makes. */
GBytes *gzip_unpack(const void *bytes, size_t size);
