/*
 * A Go thread moves between its goroutine's stack and the system stack, which belongs to g0. This
 * has the one that it is not on copied too. Part of sampler.bpf.c.
 */
#pragma once

/* The start of runtime.g, which is the same from Go 1.18 on. */
struct go_g {
	__u64 low;
	__u64 high;
	__u64 unused[4];
	__u64 m;
	__u64 saved_sp;
	__u64 saved_pc;
};

#define READ_FIELD(task, to, base, field)                                                          \
	read_go_word(task, to, (base) + __builtin_offsetof(struct go_g, field))

/* The task is NULL for the current one, which is read without sleeping. */
static __always_inline bool read_go_word(struct task_struct *task, __u64 *to, __u64 address)
{
	if (task)
		return !bpf_copy_from_user_task(to, sizeof(*to), (const void *)address, task, 0);
	return !bpf_probe_read_user(to, sizeof(*to), (const void *)address);
}

static __always_inline void plan_other_stack(struct stack_plan *plan, __u64 from, __u64 to)
{
	if (plan->top_pages || from >= to)
		return;

	__u64 pages = (page_of(to - 1) - page_of(from)) / STACK_PAGE_SIZE + 1;
	__u64 room = STACK_MAX_PAGES + STACK_TOP_PAGES - plan->low_pages;

	plan->top_address = page_of(from);
	plan->top_pages = pages < room ? pages : room;
}

static __always_inline void plan_go_stacks(struct stack_plan *plan, struct task_struct *task,
					   struct task_struct *remote, __u64 sp,
					   const struct go_probe *probe)
{
	struct go_stacks *go = &plan->go;
	__u64 word;

	if (!read_go_word(remote, &word, task->thread.fsbase + probe->g_in_tls) || !word)
		return;

	__u64 g = word;

	if (!READ_FIELD(remote, &word, g, m) || !word)
		return;

	__u64 m = word;

	/* An m starts with its g0. */
	if (!read_go_word(remote, &word, m))
		return;

	bool is_g0 = g == word;

	if (!READ_FIELD(remote, &go->system_sp, word, saved_sp) ||
	    !read_go_word(remote, &word, m + probe->curg_in_m) || !word)
		return;
	READ_FIELD(remote, &go->low, word, low);
	READ_FIELD(remote, &go->high, word, high);
	READ_FIELD(remote, &go->saved_sp, word, saved_sp);
	READ_FIELD(remote, &go->saved_pc, word, saved_pc);

	__u64 size = go->high - go->low;

	if (sp - go->low < size) {
		plan->top = go->high - 1;
		plan->top_pages = plan->stop_at_fault = 0;
		plan_stack_copy(plan, sp);
		/* A deep goroutine is unwound from its leaf, so its top would be of no use. */
		plan->top_pages = 0;
		if (probe->calls_back)
			plan_other_stack(plan, go->system_sp, find_stack_top(task, go->system_sp));
	} else if (is_g0) {
		if (go->saved_sp - go->low < size)
			plan_other_stack(plan, go->saved_sp, go->high);
	} else {
		/* Neither a call of the vDSO nor a signal saves the goroutine's sp in its g. */
		if (size > FOREIGN_STACK_PAGES * STACK_PAGE_SIZE)
			size = FOREIGN_STACK_PAGES * STACK_PAGE_SIZE;
		plan_other_stack(plan, go->high - size, go->high);
	}
}
