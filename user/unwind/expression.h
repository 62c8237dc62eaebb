/* Evaluates the DWARF operations that compilers, linkers and hand-written code put into CFI. */
#pragma once

#include "resolve/base/byte_reader.h"
#include "user/unwind/cursor.h"

/* Returns NULL if the expression is cut short or too long. The caller frees it with g_free. */
struct expression *expression_parse(struct byte_reader bytes);

/* The stack of operands starts with the CFA, unless that is NULL. */
bool expression_evaluate(const struct expression *expression, const struct cursor *cursor,
			 const uint64_t *cfa, uint64_t *result);
