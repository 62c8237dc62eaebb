#include "user/runtime/interpreter/plan.h"

#include "user/runtime/interpreter/tls.h"

struct plan_builder plan_begin(struct read_plan *plan, const char *owner)
{
	return (struct plan_builder){ .plan = plan, .owner = owner, .first_step = plan->length };
}

void plan_end(struct plan_builder *builder)
{
	struct read_plan *plan = builder->plan;

	plan_label(builder, PLAN_END);
	for (size_t i = builder->first_step; i < plan->length; i++) {
		if (plan->steps[i].operation >= PLAN_IF_EQUAL)
			plan->steps[i].n = builder->labels[plan->steps[i].n];
	}
	if (builder->is_full)
		plan->length = builder->first_step;
}

static void add(struct plan_builder *builder, struct plan_step step)
{
	if (builder->plan->length < PLAN_MAX_STEPS)
		builder->plan->steps[builder->plan->length++] = step;
	else
		builder->is_full = true;
}

static void add_step(struct plan_builder *builder, enum plan_operation operation, uint8_t a,
		     uint8_t b, int32_t n)
{
	add(builder, (struct plan_step){ .operation = operation, .a = a, .b = b, .n = n });
}

void plan_set(struct plan_builder *builder, uint8_t to, uint8_t from, int32_t plus)
{
	add_step(builder, PLAN_SET, to, from, plus);
}

void plan_constant(struct plan_builder *builder, uint8_t to, uint64_t value)
{
	plan_set(builder, to, PLAN_ZERO, (int32_t)value);
	if ((int64_t)value != (int32_t)value)
		add_step(builder, PLAN_SET_HIGH, to, to, (int32_t)(value >> 32));
}

void plan_add(struct plan_builder *builder, uint8_t to, uint8_t from, int32_t left_shift)
{
	add_step(builder, PLAN_ADD, to, from, left_shift);
}

void plan_subtract(struct plan_builder *builder, uint8_t to, uint8_t amount)
{
	add_step(builder, PLAN_SUBTRACT, to, amount, 0);
}

void plan_shift_right(struct plan_builder *builder, uint8_t to, uint8_t amount)
{
	add_step(builder, PLAN_SHIFT_RIGHT, to, amount, 0);
}

void plan_low_half(struct plan_builder *builder, uint8_t variable)
{
	add_step(builder, PLAN_SET_HIGH, variable, variable, 0);
}

void plan_and(struct plan_builder *builder, uint8_t to, uint8_t from, int32_t mask)
{
	add_step(builder, PLAN_AND, to, from, mask);
}

void plan_register(struct plan_builder *builder, uint8_t to, enum cpu_register number)
{
	add_step(builder, PLAN_REGISTER, to, PLAN_ZERO, arch_saved_registers[number]);
}

void plan_load(struct plan_builder *builder, uint8_t to, uint8_t base, int32_t offset)
{
	add_step(builder, PLAN_LOAD, to, base, offset);
}

void plan_load_thread_local(struct plan_builder *builder, uint8_t to, const struct tls_place *place)
{
	plan_set(builder, to, PLAN_THREAD_POINTER, 0);
	if (place->is_dynamic) {
		plan_load(builder, to, to, (int32_t)place->dtv);
		plan_load(builder, to, to, (int32_t)place->module);
	}
	plan_load(builder, to, to, (int32_t)place->offset);
}

void plan_copy(struct plan_builder *builder, uint8_t base, int32_t offset, uint16_t size)
{
	plan_copy_more(builder, base, offset, size, PLAN_ZERO);
}

void plan_copy_more(struct plan_builder *builder, uint8_t base, int32_t offset, uint16_t size,
		    uint8_t more)
{
	add(builder,
	    (struct plan_step){
		    .operation = PLAN_COPY, .a = more, .b = base, .size = size, .n = offset });
}

void plan_field(struct plan_builder *builder, uint8_t to, int32_t offset_in_copy)
{
	add_step(builder, PLAN_FIELD, to, PLAN_ZERO, offset_in_copy);
}

uint32_t plan_note_key(const char *owner, uint8_t number)
{
	return g_str_hash(owner) << CHAR_BIT | number;
}

void plan_note(struct plan_builder *builder, uint8_t number, uint8_t from)
{
	add_step(builder, PLAN_NOTE, PLAN_ZERO, from,
		 (int32_t)plan_note_key(builder->owner, number));
}

void plan_retry(struct plan_builder *builder)
{
	add_step(builder, PLAN_RETRY, PLAN_ZERO, PLAN_ZERO, 0);
}

void plan_label(struct plan_builder *builder, uint8_t label)
{
	builder->labels[label] = (uint8_t)builder->plan->length;
}

void plan_jump(struct plan_builder *builder, uint8_t label)
{
	plan_jump_if(builder, PLAN_ZERO, PLAN_IF_EQUAL, PLAN_ZERO, label);
}

void plan_jump_if(struct plan_builder *builder, uint8_t left, enum plan_operation condition,
		  uint8_t right, uint8_t label)
{
	add_step(builder, condition, left, right, label);
}

void plan_jump_if_seen(struct plan_builder *builder, uint8_t variable, uint8_t label)
{
	add_step(builder, PLAN_IF_SEEN, variable, PLAN_ZERO, label);
}
