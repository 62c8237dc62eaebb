/* Tells an instruction's length and where it leads, many times faster than a decoder does. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum shape_kind {
	SHAPE_PLAIN,
	SHAPE_BRANCH,
	SHAPE_JUMP,
	SHAPE_INDIRECT_JUMP,
	SHAPE_RETURN,
	SHAPE_TRAP,
};

struct shape {
	enum shape_kind kind;
	size_t length;
	int64_t distance; /* of a branch or a jump, from its end */
};

bool shape_decode(const uint8_t *bytes, size_t size, struct shape *shape);
