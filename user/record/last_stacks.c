#include "user/record/last_stacks.h"

struct last_stack *last_stacks_get(struct last_stacks *all, uint32_t tid)
{
	struct last_stack *last = &all->by_thread[tid % LAST_STACKS];

	if (!last->trail)
		*last = (struct last_stack){ trail_new(),
					     g_array_new(FALSE, FALSE, sizeof(uint32_t)) };
	return last;
}

void last_stacks_forget(struct last_stacks *all)
{
	for (size_t i = 0; i < LAST_STACKS; i++) {
		if (all->by_thread[i].trail)
			trail_forget(all->by_thread[i].trail);
	}
}

void last_stacks_clear(struct last_stacks *all)
{
	for (size_t i = 0; i < LAST_STACKS; i++) {
		g_clear_pointer(&all->by_thread[i].trail, trail_free);
		g_clear_pointer(&all->by_thread[i].stacks, g_array_unref);
	}
}
