/*
 * In a handler on an alternate signal stack, the interrupted stack is copied too. Part of
 * sampler.bpf.c.
 *
 * The kernel puts the FPU's state at the top of that stack, and the ucontext at a fixed distance
 * below it. The state's size varies, so it is found by the ucontext's pointer to it.
 */
#pragma once

#define FPU_STATE_ALIGNMENT 64ULL
#define FPU_STATE_PLACES 256 /* with AMX, it takes 11 KiB */
#define PLACES_PER_CALL 16
#define UCONTEXT_BELOW_FPU_STATE 448
#define UCONTEXT_SP 160
#define UCONTEXT_FPU_STATE 224

/* 0 unless sp is on the alternate stack. */
static __always_inline __u64 signal_stack_top(const struct task_struct *task, __u64 sp)
{
	return sp - task->sas_ss_sp < task->sas_ss_size ? task->sas_ss_sp + task->sas_ss_size : 0;
}

static __always_inline __u64 fpu_state_place(__u64 top, __u64 index)
{
	return (top & -FPU_STATE_ALIGNMENT) - index * FPU_STATE_ALIGNMENT;
}

static __always_inline __u64 ucontext_field(__u64 fpu_state, __u64 offset)
{
	return fpu_state - UCONTEXT_BELOW_FPU_STATE + offset;
}

static __always_inline __u64 read_user_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_user(&word, sizeof(word), (const void *)address);
	return word;
}

__noinline __u64 search_fpu_places(__u64 top, __u64 first)
{
#pragma unroll /* as in search_words */
	for (__u64 i = 0; i < PLACES_PER_CALL; i++) {
		__u64 place = fpu_state_place(top, first + i);

		if (read_user_word(ucontext_field(place, UCONTEXT_FPU_STATE)) == place)
			return read_user_word(ucontext_field(place, UCONTEXT_SP));
	}
	return 0;
}

static __always_inline __u64 find_interrupted_sp(__u64 top)
{
	__u64 sp = 0;

#pragma unroll /* as in search_words */
	for (__u64 i = 0; i < FPU_STATE_PLACES; i += PLACES_PER_CALL) {
		sp = search_fpu_places(top, i);
		if (sp)
			break;
	}
	return sp;
}

/* The interrupted stack gets the pages that the handler's leaves over. */
static __always_inline void plan_signal_stacks(struct stack_plan *plan, struct task_struct *task,
					       __u64 signal_top, __u64 interrupted_sp)
{
	__u64 pages = (page_of(signal_top - 1) - plan->low_address) / STACK_PAGE_SIZE + 1;

	if (!interrupted_sp || pages > STACK_MAX_PAGES)
		return;
	plan->low_pages = pages;
	plan->low_end = signal_top;
	plan->stop_at_fault = false;
	plan->top = find_stack_top(task, interrupted_sp);
	plan->top_address = page_of(interrupted_sp - RED_ZONE_SIZE);
	plan->top_pages = plan->top ? (page_of(plan->top) - plan->top_address) / STACK_PAGE_SIZE + 1
				    : FOREIGN_STACK_PAGES;
	if (plan->top_pages > STACK_MAX_PAGES + STACK_TOP_PAGES - pages)
		plan->top_pages = STACK_MAX_PAGES + STACK_TOP_PAGES - pages;
}

/* Global, so that the verifier checks it once and not on each path that leads to it. */
__noinline int plan_own_signal_stacks(struct stack_plan *plan, __u64 sp)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 top = signal_stack_top(task, sp);

	if (plan && top)
		plan_signal_stacks(plan, task, top, find_interrupted_sp(top));
	return 0;
}
