/* What BPF copies at each sample: the current Erlang process's structure, and its stack. */
#pragma once

#include "user/runtime/erlang/emulator.h"
#include "user/runtime/interpreter/plan.h"

#define ERLANG_MAX_STACK_SIZE (96 * 1024)

enum erlang_note {
	NOTE_PROCESS, /* 0 while the scheduler runs none */
	NOTE_STACK,   /* where the first of its copies starts; each is of the largest size */
	NOTE_EPOCH,
};

/* In any other epoch than the calm one, the plan also finds each frame's module, at some cost. */
void erlang_plan_reads(struct plan_builder *plan, const struct emulator *emulator,
		       uint64_t calm_epoch);
