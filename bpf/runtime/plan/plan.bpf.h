/* Follows a process's read plan; see bpf/abi/read_plan.h. */
#pragma once

#include "bpf/abi/read_plan.h"
#include "bpf/core/target_memory.bpf.h"

#define PLAN_SEEN_BITS 8
/* A turn is a few steps, up to the first that reads. */
#define PLAN_STEPS_IN_TURN 8
#define PLAN_TURNS_IN_ROUND 64

struct plan_run {
	__u64 variables[PLAN_VARIABLES];
	__u64 next;
	__u64 output_end;
	__u64 lacks_room;
	__u64 has_ended;
	__u64 faults;
	__u64 read_address;
	__u64 read_size;   /* 0 unless a step waits for a read */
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

static __always_inline struct plan_step current_step(const struct draft *draft,
						     const struct plan_run *run)
{
	return draft->probes.plan.steps[AT_MOST(run->next - 1, PLAN_MAX_STEPS - 1)];
}

static __always_inline void ask_for_read(struct draft *draft, struct plan_run *run, __u64 address,
					 __u64 size)
{
	run->read_address = address;
	run->read_size = size;
	/* The padding must not keep bytes of an earlier sample. */
	*(__u64 *)(next_copy(draft) + AT_MOST(size & -WORD, PLAN_MAX_COPY_SIZE)) = 0;
}

/*
 * The verifier checks a waiting thread's read again on each path that leads to it, but a global
 * function only once. So these do all but the read itself.
 */
__noinline int finish_read(__u32 draft_index, __u64 was_read)
{
	struct draft *draft = find_draft(draft_index);

	if (!draft)
		return 0;

	struct plan_run *run = LOOP_STATE(draft, struct plan_run);
	struct plan_step step = current_step(draft, run);

	if (step.operation == PLAN_LOAD) {
		run->variables[step.a] = was_read ? *(__u64 *)next_copy(draft) : 0;
	} else {
		run->copy_offset = draft->record.size + sizeof(struct copy_header);
		run->copy_size = was_read ? run->read_size : 0;
		if (was_read)
			keep_copy(draft, run->read_address, run->read_size);
	}
	run->read_size = 0;
	return 0;
}

/* Returns false at the plan's end, and at a step that waits for a read. */
__noinline int compute_step(__u32 draft_index)
{
	struct draft *draft = find_draft(draft_index);

	if (!draft)
		return false;

	struct plan_run *run = LOOP_STATE(draft, struct plan_run);

	if (run->next >= draft->probes.plan.length || run->faults >= PLAN_MAX_FAULTS ||
	    draft->record.size >= run->output_end) {
		run->has_ended = true;
		return false;
	}
	run->next++;

	struct plan_step step = current_step(draft, run);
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
	case PLAN_SUBTRACT:
		*a -= b;
		break;
	case PLAN_SHIFT_RIGHT:
		*a >>= b & 63;
		break;
	case PLAN_RETRY:
		draft->lacks_reads |= LACKS_DATA;
		break;
	case PLAN_AND:
		*a = b & n;
		break;
	case PLAN_REGISTER:
		*a = ((const __u64 *)&draft
			      ->registers)[AT_MOST(n, sizeof(draft->registers) / WORD - 1)];
		break;
	case PLAN_LOAD:
	case PLAN_COPY:
		if (b)
			ask_for_read(draft, run, b + n,
				     step.operation == PLAN_LOAD
					     ? WORD
					     : lesser(*a + step.size, PLAN_MAX_COPY_SIZE));
		if (run->read_size)
			return false;
		finish_read(draft->index, false);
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
	return true;
}

__noinline int compute_steps(__u32 draft_index)
{
#pragma unroll
	for (int i = 0; i < PLAN_STEPS_IN_TURN; i++) {
		if (!compute_step(draft_index))
			break;
	}
	return 0;
}

static __always_inline bool take_plan_turn(struct draft *draft, struct task_struct *remote)
{
	struct plan_run *run = LOOP_STATE(draft, struct plan_run);

	compute_steps(draft->index);
	if (!run->read_size)
		return !run->has_ended;

	bool was_read = READ_TARGET(draft, remote, next_copy(draft), run->read_size,
				    PLAN_MAX_COPY_SIZE, run->read_address);

	/* A read that faults takes microseconds. In a waiting thread, it is refused before that. */
	if (!remote)
		run->faults += !was_read;
	finish_read(draft->index, was_read);
	return true;
}

DEFINE_LOOP(take_plan_turns, take_plan_turn, PLAN_MAX_READS / PLAN_TURNS_IN_ROUND,
	    PLAN_TURNS_IN_ROUND)

/* `room` is how large the record may grow. */
__noinline int begin_plan(__u32 draft_index, __u64 thread, __u64 room)
{
	struct draft *draft = find_draft(draft_index);

	if (!draft)
		return 0;

	struct plan_run *run = LOOP_STATE(draft, struct plan_run);
	__u64 size = draft->record.size;

	run->variables[PLAN_ZERO] = run->next = run->faults = run->copy_size = 0;
	run->read_size = run->has_ended = 0;
	run->variables[PLAN_THREAD_POINTER] = thread;
	run->lacks_room = room < size + PLAN_MAX_OUTPUT_SIZE;
	/* The innermost frames are always copied. */
	run->output_end = room > size + STACK_PAGE_SIZE ? lesser(room, size + PLAN_MAX_OUTPUT_SIZE)
							: size + STACK_PAGE_SIZE;
	open_section(draft, SECTION_FIRST_PROBE + PROBE_PLAN);
	return 0;
}

__noinline int end_plan(__u32 draft_index)
{
	struct draft *draft = find_draft(draft_index);

	if (!draft)
		return 0;

	const struct plan_run *run = LOOP_STATE(draft, struct plan_run);

	if (run->lacks_room && draft->record.size >= run->output_end)
		draft->record.flags |= RECORD_DEGRADED;
	close_section(draft);
	return 0;
}

static __always_inline void follow_plan(struct draft *draft, struct task_struct *task,
					struct task_struct *remote, __u64 room)
{
	begin_plan(draft->index, thread_pointer(task), room);
	take_plan_turns(draft, remote);
	end_plan(draft->index);
}
