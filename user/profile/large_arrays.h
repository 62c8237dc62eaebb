/* Arrays with an element for each node of a tree. Page faults are most of what those cost. */
#pragma once

#include "resolve/base/base.h"

/* These are g_malloc0_n and g_realloc_n, but with huge pages for a very large array. */
void *zeroed_array(size_t count, size_t element_size);
void *resized_array(void *array, size_t count, size_t element_size);
