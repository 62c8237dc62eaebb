/* The symbolic values on which each processor's tls.c runs a function's code. */
#pragma once

#include "user/runtime/interpreter/tls.h"

/* A constant, plus perhaps the thread pointer, plus perhaps what a slot leads to. */
struct value {
	bool is_known;
	bool has_thread_pointer;
	enum tls_model model;
	uint64_t slot;
	uint64_t constant;
};

static inline struct value constant(uint64_t number)
{
	return (struct value){ .is_known = true, .constant = number };
}

static inline bool is_constant(struct value value)
{
	return value.is_known && !value.has_thread_pointer && !value.model;
}

static inline struct value add(struct value left, struct value right)
{
	return (struct value){
		.is_known = left.is_known && right.is_known && !(left.model && right.model) &&
			    !(left.has_thread_pointer && right.has_thread_pointer),
		.has_thread_pointer = left.has_thread_pointer || right.has_thread_pointer,
		.model = left.model ? left.model : right.model,
		.slot = left.model ? left.slot : right.slot,
		.constant = left.constant + right.constant,
	};
}
