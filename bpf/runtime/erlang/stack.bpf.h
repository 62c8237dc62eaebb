/* Native code has left an Erlang process's own stack behind, so some of that is copied as well. */
#pragma once

#include "bpf/abi/erlang.h"
#include "bpf/core/stack_copy.bpf.h"

#define ERLANG_STACK_SIZE (2 * STACK_PAGE_SIZE)
#define ERLANG_SEARCH_WORDS 256

struct erlang_search {
	struct erlang_probe code;
	__u64 candidate;
	__u64 next;
	__u64 found;
};

static __always_inline bool may_be_on_other_stack(const struct draft *draft, __u64 address)
{
	__u64 sp = draft->registers.sp;

	return address - sp > draft->stack.top - sp && address >> 32 &&
	       !(address >> USER_ADDRESS_BITS) && !(address % WORD);
}

/* Tries the candidate, and takes the next from the stack. */
static __always_inline bool try_erlang_frame(struct draft *draft, struct task_struct *remote)
{
	struct erlang_search *search = LOOP_STATE(draft, struct erlang_search);
	__u64 frame[2];

	if (may_be_on_other_stack(draft, search->candidate) &&
	    read_target(draft, remote, frame, sizeof(frame), search->candidate) &&
	    frame[0] - search->candidate - 1 < STACK_PAGE_SIZE &&
	    frame[1] - search->code.code_start < search->code.code_end - search->code.code_start) {
		search->found = search->candidate;
		return false;
	}
	search->next += WORD;
	return read_target(draft, remote, &search->candidate, WORD, search->next - WORD);
}

DEFINE_LOOP(find_erlang_frame, try_erlang_frame, ERLANG_SEARCH_WORDS / 16, 16)

/*
 * Erlang's frame pointer is still in its register, or native code has pushed it. A stale one does
 * no harm: user space knows the true value, and stops if that is not in the copy.
 */
static __always_inline void probe_erlang(struct draft *draft,
					 struct task_struct *task __attribute__((unused)),
					 struct task_struct *remote,
					 const struct erlang_probe *probe)
{
	struct erlang_search *search = LOOP_STATE(draft, struct erlang_search);

	/* In a waiting thread, following guesses would bring its pages in. */
	if (remote || !draft->stack.top || draft->stack.ranges[1].end)
		return;
	*search = (struct erlang_search){ .code = *probe,
					  .candidate = draft->registers.fp,
					  .next = draft->registers.sp };
	find_erlang_frame(draft, remote);
	if (search->found)
		plan_other_stack(&draft->stack, search->found,
				 page_of(search->found) + ERLANG_STACK_SIZE);
}
