/* The places in HotSpot's template interpreter where rbp is not the running method's frame. */
#pragma once

#include "user/runtime/hotspot/jvm.h"
#include "user/runtime/hotspot/way_out.h"

struct transition {
	uint64_t start;
	uint64_t end;
	struct way_out way_out;
	bool has_method_in_rbx;
};

struct interpreter;

/* NULL until the JVM has generated it. */
struct interpreter *interpreter_read(const struct jvm *jvm);
void interpreter_free(struct interpreter *interpreter);

/* NULL where the frame is whole. */
const struct transition *interpreter_transition_at(const struct interpreter *interpreter,
						   uint64_t pc);
