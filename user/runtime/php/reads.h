/* The read plan that copies PHP's frames. frames.c reads what it has copied. */
#pragma once

#include "user/runtime/interpreter/plan.h"
#include "user/runtime/php/layout.h"
#include "user/runtime/php/opcache.h"

#define PHP_CURRENT_FRAME_NOTE 0
/* The innermost function's instructions are copied in pieces of this size, for their lines. */
#define PHP_CODE_PIECE_SIZE PLAN_MAX_COPY_SIZE
/* Of any other instruction, this much is copied from its line on. */
#define PHP_OP_TAIL_SIZE 8

/* `globals` is the address of the executor's globals. The opcache may be NULL. */
void php_plan_reads(struct plan_builder *plan, const struct php_layout *layout, uint64_t globals,
		    const struct opcache *opcache);
