/* Follows a process's read plan; see bpf/abi/read_plan.h. */
#pragma once

#include "bpf/abi/read_plan.h"
#include "bpf/core/target_memory.bpf.h"

#define PLAN_SEEN_BITS 8
#define PLAN_STEPS_IN_ROUND 128

struct plan_run {
	struct read_plan plan;
	__u64 variables[PLAN_VARIABLES];
	__u64 next;
	__u64 output_end;
	__u64 faults;
	__u64 copy_offset; /* of the latest copy in the draft */
	__u64 copy_size;
	/* Values are mixed with the sample's time, so that these need not be cleared. */
	__u64 seen[1 << PLAN_SEEN_BITS];
};

static __always_inline void keep_copy(struct draft *draft, __u64 address, __u64 size)
{
	*(struct copy_header *)draft_end(draft) = (struct copy_header){ address, size };
	draft->record.size += sizeof(struct copy_header) + ((size + WORD - 1) & -WORD);
}

static __always_inline void *next_copy(struct draft *draft)
{
	return draft_at(draft, draft->record.size + sizeof(struct copy_header));
}

static __always_inline bool was_seen(struct draft *draft, struct plan_run *run, __u64 value)
{
	__u64 key = (value + draft->record.time * GOLDEN_RATIO) * GOLDEN_RATIO;
	__u64 *slot = &run->seen[key >> (64 - PLAN_SEEN_BITS)];
	bool is_there = *slot == key;

	*slot = key;
	return is_there;
}

/* A load and a copy share the one read, which the verifier then checks once. */
static __always_inline void read_for_step(struct draft *draft, struct task_struct *remote,
					  struct plan_step step, __u64 *a, __u64 base)
{
	struct plan_run *run = LOOP_STATE(draft, struct plan_run);
	bool is_load = step.operation == PLAN_LOAD;
	__u64 size = is_load ? WORD : lesser(*a + step.size, PLAN_MAX_COPY_SIZE);
	__u64 address = base + step.n;

	/* The padding must not keep bytes of an earlier sample. */
	*(__u64 *)(next_copy(draft) + AT_MOST(size & -WORD, PLAN_MAX_COPY_SIZE)) = 0;

	bool was_read = base && READ_TARGET(draft, remote, next_copy(draft), size,
					    PLAN_MAX_COPY_SIZE, address);

	/* A read that faults takes microseconds. In a waiting thread, it is refused before that. */
	run->faults += base && !was_read && !remote;
	if (is_load) {
		*a = was_read ? *(__u64 *)next_copy(draft) : 0;
		return;
	}
	run->copy_offset = draft->record.size + sizeof(struct copy_header);
	run->copy_size = was_read ? size : 0;
	if (was_read)
		keep_copy(draft, address, size);
}

/* Global, so that the verifier checks it once for running and waiting threads. */
__noinline int compute_step(struct draft *draft, __u64 encoded)
{
	if (!draft)
		return 0;

	struct plan_run *run = LOOP_STATE(draft, struct plan_run);
	struct plan_step step;

	__builtin_memcpy(&step, &encoded, sizeof(step));

	__u64 *a = &run->variables[step.a];
	__u64 b = run->variables[step.b];
	__u64 n = (__s64)step.n;
	bool jumps = false;

	switch (step.operation) {
	case PLAN_SET:
		*a = b + n;
		break;
	case PLAN_SET_HIGH:
		*a = n << 32 | (__u32)b;
		break;
	case PLAN_ADD:
		*a += b << (n & 63);
		break;
	case PLAN_AND:
		*a = b & n;
		break;
	case PLAN_FIELD:
		*a = n < run->copy_size ? *(__u64 *)draft_at(draft, run->copy_offset + n) : 0;
		break;
	case PLAN_NOTE:
		*(__u64 *)next_copy(draft) = b;
		keep_copy(draft, NOTE_ADDRESS(n), WORD);
		break;
	case PLAN_IF_EQUAL:
	case PLAN_IF_UNEQUAL:
		jumps = (*a == b) == (step.operation == PLAN_IF_EQUAL);
		break;
	case PLAN_IF_BELOW:
	case PLAN_IF_NOT_BELOW:
		jumps = (*a < b) == (step.operation == PLAN_IF_BELOW);
		break;
	default:
		jumps = was_seen(draft, run, *a);
	}
	if (jumps)
		run->next = n;
	return 0;
}

static __always_inline bool take_plan_step(struct draft *draft, struct task_struct *remote)
{
	struct plan_run *run = LOOP_STATE(draft, struct plan_run);
	struct plan_step step;

	if (run->next >= run->plan.length || run->faults >= PLAN_MAX_FAULTS ||
	    draft->record.size >= run->output_end)
		return false;

	__u64 encoded = *(__u64 *)&run->plan.steps[AT_MOST(run->next++, PLAN_MAX_STEPS - 1)];

	__builtin_memcpy(&step, &encoded, sizeof(step));
	if (step.operation == PLAN_LOAD || step.operation == PLAN_COPY)
		read_for_step(draft, remote, step, &run->variables[step.a], run->variables[step.b]);
	else
		compute_step(draft, encoded);
	return true;
}

DEFINE_LOOP(take_plan_steps, take_plan_step, PLAN_MAX_STEPS_TAKEN / PLAN_STEPS_IN_ROUND,
	    PLAN_STEPS_IN_ROUND)

/* `room` is how large the record may grow. */
static __always_inline void follow_plan(struct draft *draft, struct task_struct *task,
					struct task_struct *remote, const struct read_plan *plan,
					__u64 room)
{
	struct plan_run *run = LOOP_STATE(draft, struct plan_run);
	__u64 end = draft->record.size + PLAN_MAX_OUTPUT_SIZE;

	bpf_probe_read_kernel(&run->plan, sizeof(*plan), plan);
	run->variables[PLAN_ZERO] = run->next = run->faults = run->copy_size = 0;
	run->variables[PLAN_THREAD_POINTER] = thread_pointer(task);
	/* The innermost frames are always copied. */
	run->output_end = room > draft->record.size + STACK_PAGE_SIZE
				  ? lesser(room, end)
				  : draft->record.size + STACK_PAGE_SIZE;
	open_section(draft, SECTION_FIRST_PROBE + PROBE_PLAN);
	take_plan_steps(draft, remote);
	if (run->output_end < end && draft->record.size >= run->output_end)
		draft->record.flags |= RECORD_DEGRADED;
	close_section(draft);
}
