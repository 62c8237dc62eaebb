/*
 * Builds a runtime's part of a read plan; bpf/abi/read_plan.h tells what the steps do. A runtime
 * numbers its variables from PLAN_FIRST_VARIABLE, and must set each before it reads it. It numbers
 * its labels from PLAN_FIRST_LABEL. Nothing is read through a variable that is 0.
 */
#pragma once

#include "bpf/abi/read_plan.h"
#include "user/arch/arch.h"

#define PLAN_MAX_LABELS 32

enum plan_fixed_label {
	PLAN_END,
	PLAN_FIRST_LABEL,
};

struct tls_place;

struct plan_builder {
	struct read_plan *plan;
	const char *owner; /* the runtime's name */
	size_t first_step;
	bool is_full;
	uint8_t labels[PLAN_MAX_LABELS];
};

/* Several runtimes can add to one plan, in turn. A part that does not fit is taken out again. */
struct plan_builder plan_begin(struct read_plan *plan, const char *owner);
void plan_end(struct plan_builder *builder);

void plan_set(struct plan_builder *builder, uint8_t to, uint8_t from, int32_t plus);
void plan_constant(struct plan_builder *builder, uint8_t to, uint64_t value);
void plan_add(struct plan_builder *builder, uint8_t to, uint8_t from, int32_t left_shift);
void plan_subtract(struct plan_builder *builder, uint8_t to, uint8_t amount);
void plan_shift_right(struct plan_builder *builder, uint8_t to, uint8_t amount);
void plan_low_half(struct plan_builder *builder, uint8_t variable);
void plan_and(struct plan_builder *builder, uint8_t to, uint8_t from, int32_t mask);
void plan_register(struct plan_builder *builder, uint8_t to, enum cpu_register number);
void plan_load(struct plan_builder *builder, uint8_t to, uint8_t base, int32_t offset);
void plan_load_thread_local(struct plan_builder *builder, uint8_t to,
			    const struct tls_place *place);

/* The second copies as many more bytes as its variable says, up to PLAN_MAX_COPY_SIZE in all. */
void plan_copy(struct plan_builder *builder, uint8_t base, int32_t offset, uint16_t size);
void plan_copy_more(struct plan_builder *builder, uint8_t base, int32_t offset, uint16_t size,
		    uint8_t more);

/* Takes a word from the latest copy, which is cheaper than a load. */
void plan_field(struct plan_builder *builder, uint8_t to, int32_t offset_in_copy);

/* copied_note gives the variable's value, under the same number. */
void plan_note(struct plan_builder *builder, uint8_t number, uint8_t from);
uint32_t plan_note_key(const char *owner, uint8_t number);

/* What has been copied will not do for as long as the thread waits. */
void plan_retry(struct plan_builder *builder);

void plan_label(struct plan_builder *builder, uint8_t label);
void plan_jump(struct plan_builder *builder, uint8_t label);

/* The condition is one of PLAN_IF_EQUAL to PLAN_IF_NOT_BELOW. */
void plan_jump_if(struct plan_builder *builder, uint8_t left, enum plan_operation condition,
		  uint8_t right, uint8_t label);

/* Saves copying an object twice in one sample. It may miss that a value was seen. */
void plan_jump_if_seen(struct plan_builder *builder, uint8_t variable, uint8_t label);
