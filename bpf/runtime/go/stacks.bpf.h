/*
 * A Go thread moves between its goroutine's stack and the system stack, which belongs to g0. This
 * has the one that it is not on copied too.
 */
#pragma once

#include "bpf/abi/go.h"
#include "bpf/core/stack_copy.bpf.h"

/* The start of runtime.g, which is the same from Go 1.18 on. */
struct go_g {
	__u64 low;
	__u64 high;
	__u64 unused[4];
	__u64 m;
	__u64 saved_sp;
	__u64 saved_pc;
};

/* False if the thread has no goroutine. */
static __always_inline bool read_go_stacks(struct draft *draft, struct task_struct *remote, __u64 g,
					   const struct go_probe *probe, struct go_stacks *go,
					   bool *is_on_g0)
{
	struct go_g *copy = LOOP_STATE(draft, struct go_g);

	if (!g || !read_target(draft, remote, copy, sizeof(*copy), g) || !copy->m)
		return false;

	__u64 m = copy->m;
	/* An m starts with its g0. */
	__u64 g0 = read_target_word(draft, remote, m);

	*is_on_g0 = g == g0;
	if (!g0 || !read_target(draft, remote, copy, sizeof(*copy), g0) || copy->m != m)
		return false;
	go->system_sp = copy->saved_sp;
	g = read_target_word(draft, remote, m + probe->curg_in_m);
	if (!g || !read_target(draft, remote, copy, sizeof(*copy), g))
		return false;
	go->low = copy->low;
	go->high = copy->high;
	go->saved_sp = copy->saved_sp;
	go->saved_pc = copy->saved_pc;
	if (probe->link_in_g)
		go->saved_link = read_target_word(draft, remote, g + probe->link_in_g);
	return true;
}

static __always_inline __u64 current_g(struct draft *draft, struct task_struct *task,
				       struct task_struct *remote, const struct go_probe *probe)
{
	__u64 g = read_target_word(draft, remote, thread_pointer(task) + probe->g_in_tls);

#ifdef __TARGET_ARCH_arm64
	/* Without C code, which might change x28, the runtime keeps it nowhere else. */
	if (!g)
		g = draft->registers.x[28];
#endif
	return g;
}

static __always_inline void probe_go(struct draft *draft, struct task_struct *task,
				     struct task_struct *remote, const struct go_probe *probe)
{
	struct go_stacks *go = add_section(draft, SECTION_FIRST_PROBE + PROBE_GO, sizeof(*go));
	struct stack_plan *plan = &draft->stack;
	__u64 g = current_g(draft, task, remote, probe);
	bool is_on_g0 = false;

	*go = (struct go_stacks){ 0 };
	if (!read_go_stacks(draft, remote, g, probe, go, &is_on_g0))
		return;

	__u64 size = go->high - go->low;

	if (draft->registers.sp - go->low < size) {
		plan_stack_copy(plan, draft->registers.sp, go->high - 1);
		/* A deep goroutine is unwound from its leaf, so its top would be of no use. */
		plan->ranges[1] = (struct range){ 0 };
		if (probe->calls_back)
			plan_other_stack(plan, go->system_sp, find_stack_top(task, go->system_sp));
	} else if (!is_on_g0) {
		/* Neither a call of the vDSO nor a signal saves the goroutine's sp in its g. */
		plan_other_stack(plan, go->high - lesser(size, FOREIGN_STACK_SIZE), go->high);
	} else if (go->saved_sp - go->low < size) {
		plan_other_stack(plan, go->saved_sp, go->high);
	}
}
