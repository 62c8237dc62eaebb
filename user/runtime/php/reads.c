#include "user/runtime/php/reads.h"

#define MAX_COPIED_CODE_SIZE (8 * PHP_CODE_PIECE_SIZE)

enum variable {
	FRAME = PLAN_FIRST_VARIABLE,
	CALLER,
	FUNCTION,
	OPLINE,
	GENERATOR, /* the next one that may be waiting in "yield from", or 0 */
	STRING,
	CLASS,
	FILE_NAME,
	OPCACHE,      /* its start, negated */
	SKIPPED_SIZE, /* strings in so much of the opcache are left for later */
	VALUE,
	OTHER,
};

enum label {
	NEXT_PIECE = PLAN_FIRST_LABEL,
	NEXT_FRAME,
	ON_FUNCTION,
	ON_BUILTIN,
	ON_NAMES,
	AFTER_FUNCTION,
	ON_PLACEHOLDER,
	NEXT_GENERATOR,
	/* Each string takes two labels. */
	FUNCTION_NAME,
	CLASS_NAME = FUNCTION_NAME + 2,
	SOURCE_NAME = CLASS_NAME + 2,
};

/* The leaf's saved instruction is stale. Its true one is in a register, which a plan cannot see. */
static void copy_innermost_code(struct plan_builder *plan, const struct php_layout *layout)
{
	plan_load(plan, FUNCTION, CALLER, (int32_t)layout->frame.function);
	plan_load(plan, VALUE, FUNCTION, 0);
	plan_and(plan, VALUE, VALUE,
		 (int32_t)(layout->function.user_type | layout->function.eval_type));
	plan_jump_if(plan, VALUE, PLAN_IF_EQUAL, PLAN_ZERO, NEXT_FRAME);
	plan_load(plan, OPLINE, FUNCTION, (int32_t)layout->function.opcodes);
	plan_load(plan, OTHER, FUNCTION, (int32_t)layout->function.opcode_count);
	plan_and(plan, OTHER, OTHER, INT32_MAX);
	plan_set(plan, VALUE, PLAN_ZERO, 0);
	plan_add(plan, VALUE, OTHER, g_bit_nth_lsf(layout->op.size, -1));
	plan_set(plan, OTHER, OPLINE, MAX_COPIED_CODE_SIZE);
	plan_set(plan, STRING, PLAN_ZERO, PHP_CODE_PIECE_SIZE + 1);

	plan_label(plan, NEXT_PIECE);
	plan_copy_more(plan, OPLINE, 0, 0, VALUE);
	plan_jump_if(plan, VALUE, PLAN_IF_BELOW, STRING, NEXT_FRAME);
	plan_set(plan, VALUE, VALUE, -(int32_t)PHP_CODE_PIECE_SIZE);
	plan_set(plan, OPLINE, OPLINE, PHP_CODE_PIECE_SIZE);
	plan_jump_if(plan, OPLINE, PLAN_IF_BELOW, OTHER, NEXT_PIECE);
}

/* After one string has faulted, no more are tried in the opcache: faults would end the plan. */
static void copy_string(struct plan_builder *plan, const struct php_layout *layout, uint8_t string,
			uint8_t labels, const struct opcache *opcache)
{
	uint8_t is_there = labels;
	uint8_t done = labels + 1;

	plan_jump_if(plan, string, PLAN_IF_EQUAL, PLAN_ZERO, done);
	plan_jump_if_seen(plan, string, done);
	plan_set(plan, VALUE, string, 0);
	plan_add(plan, VALUE, OPCACHE, 0);
	plan_jump_if(plan, VALUE, PLAN_IF_BELOW, SKIPPED_SIZE, done);
	plan_load(plan, VALUE, string, (int32_t)layout->string.length);
	plan_jump_if(plan, VALUE, PLAN_IF_UNEQUAL, PLAN_ZERO, is_there);
	plan_constant(plan, SKIPPED_SIZE, opcache ? opcache_size(opcache) : 0);
	plan_jump(plan, done);
	plan_label(plan, is_there);
	plan_copy_more(plan, string, 0, (uint16_t)layout->string.text, VALUE);
	plan_label(plan, done);
}

static void copy_function(struct plan_builder *plan, const struct php_layout *layout,
			  const struct opcache *opcache)
{
	plan_load(plan, VALUE, FUNCTION, 0);
	plan_jump_if(plan, VALUE, PLAN_IF_EQUAL, PLAN_ZERO, AFTER_FUNCTION);
	plan_and(plan, VALUE, VALUE, (int32_t)layout->function.builtin_type);
	plan_jump_if(plan, VALUE, PLAN_IF_UNEQUAL, PLAN_ZERO, ON_BUILTIN);
	plan_copy(plan, OPLINE, (int32_t)layout->op.line, PHP_OP_TAIL_SIZE);
	plan_jump_if_seen(plan, FUNCTION, AFTER_FUNCTION);
	plan_copy(plan, FUNCTION, 0, (uint16_t)layout->function.size);
	plan_field(plan, FILE_NAME, (int32_t)layout->function.file);
	plan_jump(plan, ON_NAMES);

	plan_label(plan, ON_BUILTIN);
	plan_jump_if_seen(plan, FUNCTION, AFTER_FUNCTION);
	plan_copy(plan, FUNCTION, 0, (uint16_t)layout->function.builtin_size);
	plan_set(plan, FILE_NAME, PLAN_ZERO, 0);

	plan_label(plan, ON_NAMES);
	plan_field(plan, STRING, (int32_t)layout->function.name);
	plan_field(plan, CLASS, (int32_t)layout->function.scope);
	copy_string(plan, layout, STRING, FUNCTION_NAME, opcache);
	copy_string(plan, layout, FILE_NAME, SOURCE_NAME, opcache);
	plan_jump_if_seen(plan, CLASS, AFTER_FUNCTION);
	plan_copy(plan, CLASS, (int32_t)layout->class_name, WORD_SIZE);
	plan_field(plan, STRING, 0);
	copy_string(plan, layout, STRING, CLASS_NAME, opcache);
	plan_label(plan, AFTER_FUNCTION);
}

static void copy_frame(struct plan_builder *plan, const struct php_layout *layout)
{
	plan_copy(plan, FRAME, 0, (uint16_t)layout->frame.size);
	plan_field(plan, FUNCTION, (int32_t)layout->frame.function);
	plan_field(plan, OPLINE, (int32_t)layout->frame.opline);
}

/* A placeholder lies inside a generator, and stands for it and for those that it delegates to. */
static void follow_generators(struct plan_builder *plan, const struct php_layout *layout)
{
	plan_label(plan, ON_PLACEHOLDER);
	plan_field(plan, GENERATOR, (int32_t)layout->frame.object);
	plan_set(plan, VALUE, GENERATOR, (int32_t)layout->generator.placeholder);
	plan_jump_if(plan, VALUE, PLAN_IF_UNEQUAL, FRAME, NEXT_FRAME);

	plan_label(plan, NEXT_GENERATOR);
	plan_copy(plan, GENERATOR, 0, (uint16_t)(layout->generator.delegate + WORD_SIZE));
	plan_field(plan, FRAME, (int32_t)layout->generator.frame);
	plan_field(plan, GENERATOR, (int32_t)layout->generator.delegate);
	plan_jump_if(plan, GENERATOR, PLAN_IF_EQUAL, PLAN_ZERO, NEXT_FRAME);
	copy_frame(plan, layout);
	plan_copy(plan, OPLINE, (int32_t)layout->op.line - (int32_t)layout->op.size,
		  PHP_OP_TAIL_SIZE);
	plan_jump(plan, ON_FUNCTION);
}

void php_plan_reads(struct plan_builder *plan, const struct php_layout *layout, uint64_t globals,
		    const struct opcache *opcache)
{
	plan_constant(plan, OPCACHE, opcache ? -opcache_start(opcache) : 0);
	plan_set(plan, SKIPPED_SIZE, PLAN_ZERO, 0);
	plan_constant(plan, VALUE, globals);
	plan_load(plan, CALLER, VALUE, (int32_t)layout->current_frame);
	plan_note(plan, PHP_CURRENT_FRAME_NOTE, CALLER);
	copy_innermost_code(plan, layout);

	plan_label(plan, NEXT_FRAME);
	plan_jump_if(plan, CALLER, PLAN_IF_EQUAL, PLAN_ZERO, PLAN_END);
	plan_set(plan, GENERATOR, PLAN_ZERO, 0);
	plan_set(plan, FRAME, CALLER, 0);
	copy_frame(plan, layout);
	plan_field(plan, CALLER, (int32_t)layout->frame.caller);
	plan_jump_if(plan, FUNCTION, PLAN_IF_EQUAL, PLAN_ZERO, ON_PLACEHOLDER);

	plan_label(plan, ON_FUNCTION);
	copy_function(plan, layout, opcache);
	plan_jump_if(plan, GENERATOR, PLAN_IF_EQUAL, PLAN_ZERO, NEXT_FRAME);
	plan_jump(plan, NEXT_GENERATOR);
	follow_generators(plan, layout);
}
