/* What BPF copies of a Ruby thread at each sample. */
#pragma once

#include "user/runtime/interpreter/plan.h"
#include "user/runtime/ruby/objects.h"

void ruby_plan_reads(struct plan_builder *plan, const struct ruby_layout *layout,
		     const struct tls_place *context);

/* Returns the address of the thread's execution context, or 0. */
uint64_t ruby_copied_context(const struct copies *copies);
