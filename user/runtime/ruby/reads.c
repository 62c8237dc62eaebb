#include "user/runtime/ruby/reads.h"

#define CONTEXT_NOTE 0

enum variable {
	FRAME = PLAN_FIRST_VARIABLE,
	STACK_END,
	ISEQ,
	PATH,
	OBJECT,
	LENGTH,
	BITS,
	/* These hold constants. */
	METHOD_ENTRY,
	SPECIAL_VARIABLES,
	SINGLETON,
	ARRAY,
};

enum label {
	NEXT_FRAME = PLAN_FIRST_LABEL,
	NEXT_ENVIRONMENT,
	AT_LOCAL_ENVIRONMENT,
	AT_METHOD,
	AT_METHOD_ENTRY,
	AT_CLASS,
	AT_CLASS_NAME,
	AT_ISEQ,
	AT_PATH,
	/* Each string has two labels. */
	IN_CLASS_NAME,
	IN_LABEL = IN_CLASS_NAME + 2,
	IN_PATH = IN_LABEL + 2,
};

/* Sets BITS to some bits of a word in the latest copy. */
static void take_bits(struct plan_builder *plan, int32_t offset, int32_t mask)
{
	plan_field(plan, BITS, offset);
	plan_and(plan, BITS, BITS, mask);
}

/* The string is OBJECT, and is the latest copy. */
static void copy_characters(struct plan_builder *plan, const struct ruby_layout *layout,
			    uint8_t label)
{
	uint8_t at_characters = label;
	uint8_t done = label + 1;

	plan_field(plan, LENGTH, STRING_LENGTH);
	plan_and(plan, LENGTH, LENGTH, MAX_TEXT_LENGTH);
	plan_set(plan, OBJECT, OBJECT, STRING_POINTER);
	take_bits(plan, 0, STRING_IS_ON_HEAP);
	plan_jump_if(plan, BITS, PLAN_IF_EQUAL, PLAN_ZERO,
		     layout->string_length_mask ? done : at_characters);
	plan_field(plan, OBJECT, STRING_POINTER);
	plan_label(plan, at_characters);
	plan_copy_more(plan, OBJECT, 0, 0, LENGTH);
	plan_label(plan, done);
}

static void copy_context(struct plan_builder *plan, const struct ruby_layout *layout,
			 const struct tls_place *context)
{
	plan_load_thread_local(plan, OBJECT, context);
	plan_note(plan, CONTEXT_NOTE, OBJECT);
	plan_copy(plan, OBJECT, 0, layout->context_thread + WORD_SIZE);
	plan_field(plan, FRAME, CONTEXT_FRAME);
	plan_field(plan, STACK_END, CONTEXT_STACK);
	plan_field(plan, LENGTH, CONTEXT_STACK_WORDS);
	plan_add(plan, STACK_END, LENGTH, g_bit_nth_lsf(WORD_SIZE, -1));
	plan_field(plan, OBJECT, layout->context_thread);
	plan_copy(plan, OBJECT, 0, layout->thread_unblock + WORD_SIZE);
}

/* Leaves the method in OBJECT, and 0 in ISEQ if it is written in C. */
static void copy_frame(struct plan_builder *plan, const struct ruby_layout *layout)
{
	plan_label(plan, NEXT_FRAME);
	plan_jump_if(plan, FRAME, PLAN_IF_NOT_BELOW, STACK_END, PLAN_END);
	plan_copy(plan, FRAME, 0, layout->frame_size);
	plan_set(plan, FRAME, FRAME, layout->frame_size);
	plan_field(plan, ISEQ, CONTROL_ISEQ);
	plan_field(plan, OBJECT, CONTROL_ENVIRONMENT);

	plan_label(plan, NEXT_ENVIRONMENT);
	plan_jump_if(plan, OBJECT, PLAN_IF_EQUAL, PLAN_ZERO, NEXT_FRAME);
	plan_copy(plan, OBJECT, -ENVIRONMENT_FLAGS, ENVIRONMENT_SIZE);
	take_bits(plan, ENVIRONMENT_FLAGS, FLAG_LOCAL | FLAG_NATIVE);
	plan_jump_if(plan, BITS, PLAN_IF_UNEQUAL, PLAN_ZERO, AT_LOCAL_ENVIRONMENT);
	plan_field(plan, OBJECT, ENVIRONMENT_PARENT);
	plan_and(plan, OBJECT, OBJECT, ~ENVIRONMENT_TAG_MASK);
	plan_jump(plan, NEXT_ENVIRONMENT);

	plan_label(plan, AT_LOCAL_ENVIRONMENT);
	plan_field(plan, OBJECT, ENVIRONMENT_METHOD);
	plan_and(plan, BITS, BITS, FLAG_NATIVE);
	plan_jump_if(plan, BITS, PLAN_IF_EQUAL, PLAN_ZERO, AT_METHOD);
	plan_set(plan, ISEQ, PLAN_ZERO, 0);
}

/* Leaves the method's class in OBJECT. */
static void copy_method(struct plan_builder *plan)
{
	plan_label(plan, AT_METHOD);
	plan_jump_if_seen(plan, OBJECT, AT_ISEQ);
	plan_copy(plan, OBJECT, 0, MIN_OBJECT_SIZE);
	take_bits(plan, 0, INTERNAL_TYPE_MASK);
	plan_jump_if(plan, BITS, PLAN_IF_EQUAL, METHOD_ENTRY, AT_METHOD_ENTRY);
	plan_field(plan, OBJECT, SPECIAL_VARIABLES_METHOD);
	plan_jump_if(plan, BITS, PLAN_IF_EQUAL, SPECIAL_VARIABLES, AT_METHOD);
	plan_jump(plan, AT_ISEQ);

	plan_label(plan, AT_METHOD_ENTRY);
	plan_field(plan, OBJECT, METHOD_OWNER);
	plan_jump_if(plan, ISEQ, PLAN_IF_UNEQUAL, PLAN_ZERO, AT_CLASS);
	plan_field(plan, BITS, METHOD_DEFINITION);
	plan_copy(plan, BITS, 0, DEFINITION_SIZE);
}

static void follow_way(struct plan_builder *plan, const struct ruby_layout *layout)
{
	const struct ruby_way *way = &layout->class_name;

	for (size_t i = 0; i < way->length; i++) {
		int32_t before = i + 1 == way->length && layout->name_follows_key ? WORD_SIZE : 0;

		plan_copy(plan, OBJECT, way->offsets[i] - before, WORD_SIZE + before);
		plan_field(plan, OBJECT, before);
	}
}

/* A singleton class leads on to the object that it belongs to, which need not be a class. */
static void copy_class(struct plan_builder *plan, const struct ruby_layout *layout)
{
	plan_label(plan, AT_CLASS);
	plan_jump_if_seen(plan, OBJECT, AT_ISEQ);
	plan_copy(plan, OBJECT, 0, WORD_SIZE);
	take_bits(plan, 0, TYPE_MASK & ~TYPE_MODULE);
	plan_jump_if(plan, BITS, PLAN_IF_UNEQUAL, PLAN_ZERO, AT_ISEQ);
	take_bits(plan, 0, (int32_t)(TYPE_MASK | layout->singleton_flag));
	if (layout->class_attached) {
		plan_jump_if(plan, BITS, PLAN_IF_UNEQUAL, SINGLETON, AT_CLASS_NAME);
		plan_copy(plan, OBJECT, layout->class_attached, WORD_SIZE);
		plan_field(plan, OBJECT, 0);
		plan_jump(plan, AT_CLASS);
	}
	plan_label(plan, AT_CLASS_NAME);
	follow_way(plan, layout);
	if (!layout->class_attached)
		plan_jump_if(plan, BITS, PLAN_IF_EQUAL, SINGLETON, AT_CLASS);
	plan_copy(plan, OBJECT, 0, MIN_OBJECT_SIZE);
	copy_characters(plan, layout, IN_CLASS_NAME);
}

static void copy_iseq(struct plan_builder *plan, const struct ruby_layout *layout)
{
	plan_label(plan, AT_ISEQ);
	plan_jump_if_seen(plan, ISEQ, NEXT_FRAME);
	plan_copy(plan, ISEQ, 0, ISEQ_HEADER_SIZE);
	plan_field(plan, OBJECT, ISEQ_BODY_POINTER);
	plan_copy(plan, OBJECT, 0, BODY_HEADER_SIZE);
	plan_copy(plan, OBJECT, BODY_LOCATION, location_size(layout));
	plan_field(plan, PATH, LOCATION_PATH);
	plan_field(plan, OBJECT, LOCATION_LABEL);
	plan_copy(plan, OBJECT, 0, MIN_OBJECT_SIZE);
	copy_characters(plan, layout, IN_LABEL);

	plan_label(plan, AT_PATH);
	plan_jump_if_seen(plan, PATH, NEXT_FRAME);
	plan_set(plan, OBJECT, PATH, 0);
	plan_copy(plan, OBJECT, 0, MIN_OBJECT_SIZE);
	plan_field(plan, PATH, ARRAY_EMBEDDED);
	take_bits(plan, 0, TYPE_MASK);
	plan_jump_if(plan, BITS, PLAN_IF_EQUAL, ARRAY, AT_PATH);
	copy_characters(plan, layout, IN_PATH);
}

void ruby_plan_reads(struct plan_builder *plan, const struct ruby_layout *layout,
		     const struct tls_place *context)
{
	plan_constant(plan, METHOD_ENTRY, TYPE_METHOD_ENTRY);
	plan_constant(plan, SPECIAL_VARIABLES, TYPE_SPECIAL_VARIABLES);
	plan_constant(plan, SINGLETON, TYPE_CLASS | layout->singleton_flag);
	plan_constant(plan, ARRAY, TYPE_ARRAY);
	copy_context(plan, layout, context);
	copy_frame(plan, layout);
	copy_method(plan);
	copy_class(plan, layout);
	copy_iseq(plan, layout);
	plan_jump(plan, NEXT_FRAME);
}

uint64_t ruby_copied_context(const struct copies *copies)
{
	uint64_t context;

	return copied_note(copies, "ruby", CONTEXT_NOTE, &context) ? context : 0;
}
