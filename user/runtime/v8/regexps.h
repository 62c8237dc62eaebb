/* Names the code of a regular expression by its pattern. */
#pragma once

#include "user/runtime/v8/code_cache.h"

/* Returns the object that has the pattern and the code, given the code's last argument. */
uint64_t regexp_data(const struct v8_heap *heap, uint64_t argument);

/* Returns NULL unless it is certain that the code had this pattern at the sample. */
const struct inline_chain *regexp_site(struct code_cache *cache, struct known_code *known,
				       uint64_t data);
