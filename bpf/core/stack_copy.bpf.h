/* Copies the used part of a user stack, and the code around the pc, into a draft. */
#pragma once

#include "bpf/core/target_memory.bpf.h"

#define THREAD_STACK_SIZE (8 << 20)
#define FOREIGN_STACK_SIZE (8 * STACK_PAGE_SIZE)
#define DEGRADED_STACK_SIZE (2 * STACK_PAGE_SIZE)
#define ALL_STACK_PAGES (STACK_MAX_PAGES + STACK_TOP_PAGES)

static __always_inline __u64 page_of(__u64 address)
{
	return address & ~(STACK_PAGE_SIZE - 1);
}

static __always_inline __u64 page_end(__u64 address)
{
	return page_of(address + STACK_PAGE_SIZE - 1);
}

static __always_inline __u64 span_of(const struct range *range)
{
	return page_end(range->end) - page_of(range->start);
}

/* Set by identify_loader, for a kernel without bpf_task_pt_regs. */
__u64 registers_offset = 0;

/* The kernel keeps a thread's user registers at the top of its kernel stack. */
static __always_inline const struct user_registers *saved_registers(struct task_struct *task)
{
	if (has_task_helpers)
		return (const void *)bpf_task_pt_regs(task);
	return BPF_CORE_READ(task, stack) + registers_offset;
}

static __always_inline __u64 user_sp(struct task_struct *task)
{
	const struct user_registers *registers = saved_registers(task);
	__u64 sp;

	if (has_task_helpers)
		return registers->sp;
	bpf_probe_read_kernel(&sp, sizeof(sp), &registers->sp);
	return sp;
}

/* A thread's control block lies just above its stack; the main thread has start_stack. */
static __always_inline __u64 find_stack_top(struct task_struct *task, __u64 sp)
{
	__u64 distance = lesser(thread_pointer(task) - sp, TASK_READ(task, mm, start_stack) - sp);

	return distance <= THREAD_STACK_SIZE ? sp + distance : 0;
}

static __always_inline void plan_stack_copy(struct stack_plan *plan, __u64 sp, __u64 top)
{
	__u64 start = (sp - RED_ZONE_SIZE) & -WORD;
	__u64 top_end = page_of(top) + STACK_PAGE_SIZE;
	__u64 limit =
		page_of(start) + (top ? STACK_MAX_PAGES * STACK_PAGE_SIZE : FOREIGN_STACK_SIZE);

	*plan = (struct stack_plan){ .ranges = { { start, limit } }, .top = top };
	plan->stops_at_fault = !top || top_end > limit;
	if (top_end > limit)
		plan->ranges[1] =
			(struct range){ top_end - STACK_TOP_PAGES * STACK_PAGE_SIZE, top_end };
	else if (top)
		plan->ranges[0].end = lesser(top_end, (top + RED_ZONE_SIZE) & -WORD);
}

/* A second stack gets the pages that the first leaves over. */
static __always_inline void plan_other_stack(struct stack_plan *plan, __u64 from, __u64 to)
{
	__u64 room = ALL_STACK_PAGES * STACK_PAGE_SIZE - span_of(&plan->ranges[0]);

	if (!plan->ranges[1].end && from < to)
		plan->ranges[1] =
			(struct range){ page_of(from), lesser(page_end(to), page_of(from) + room) };
}

struct signal_search {
	__u64 top;
	__u64 index;
	__u64 interrupted_sp;
};

static __always_inline bool try_signal_frame(struct draft *draft, struct task_struct *remote)
{
	struct signal_search *search = LOOP_STATE(draft, struct signal_search);
	struct signal_frame_place place = signal_frame_place(search->top, search->index++);

	if (read_target_word(draft, remote, place.check_address) != place.expected)
		return true;
	search->interrupted_sp = read_target_word(draft, remote, place.sp_address);
	return false;
}

DEFINE_LOOP(find_signal_frame, try_signal_frame, SIGNAL_FRAME_PLACES / 16, 16)

/* In a handler on an alternate signal stack, the interrupted stack is copied too. */
static __always_inline void plan_signal_stacks(struct draft *draft, struct task_struct *task,
					       struct task_struct *remote)
{
	struct signal_search *search = LOOP_STATE(draft, struct signal_search);
	struct stack_plan *plan = &draft->stack;
	__u64 bottom = TASK_READ(task, sas_ss_sp);
	__u64 size = TASK_READ(task, sas_ss_size);

	if (draft->registers.sp - bottom >= size)
		return;
	*search = (struct signal_search){ .top = bottom + size };
	find_signal_frame(draft, remote);

	struct range handler = { plan->ranges[0].start, search->top & -WORD };
	__u64 from = search->interrupted_sp - RED_ZONE_SIZE;

	if (!search->interrupted_sp || span_of(&handler) > STACK_MAX_PAGES * STACK_PAGE_SIZE)
		return;
	*plan = (struct stack_plan){ .ranges = { handler },
				     .top = find_stack_top(task, search->interrupted_sp) };
	plan_other_stack(plan, from,
			 plan->top ? plan->top + 1 : page_of(from) + FOREIGN_STACK_SIZE);
}

struct range_copy {
	struct range left;
	__u64 page;
	__u64 stops_at_fault;
};

static __always_inline bool copy_stack_page(struct draft *draft, struct task_struct *remote)
{
	struct range_copy *copy = LOOP_STATE(draft, struct range_copy);
	__u64 address = copy->left.start;
	__u64 size = lesser(page_of(address) + STACK_PAGE_SIZE, copy->left.end) - address;

	if (address >= copy->left.end)
		return false;

	bool was_read =
		READ_TARGET(draft, remote, draft_end(draft), size, STACK_PAGE_SIZE, address);

	/* The first page may hold only the red zone, and need not exist. */
	if (!was_read && copy->stops_at_fault && copy->page)
		return false;

	struct stack_section *section =
		draft_at(draft, draft->open_section + sizeof(struct section));

	section->page_was_read[AT_MOST(copy->page++, ALL_STACK_PAGES - 1)] = was_read;
	copy->left.start += size;
	draft->record.size += size;
	return true;
}

DEFINE_LOOP(copy_stack_pages, copy_stack_page, ALL_STACK_PAGES / 8, 8)

static __always_inline void copy_stack_range(struct draft *draft, struct task_struct *remote,
					     const int index)
{
	struct range_copy *copy = LOOP_STATE(draft, struct range_copy);
	struct range *range = &draft->stack.ranges[index];

	if (!range->end)
		return;

	struct stack_section *section = open_section(draft, SECTION_STACK + index);

	section->address = range->start;
	draft->record.size += sizeof(*section);
	draft->stack.offsets[index] = draft->record.size;
	*copy = (struct range_copy){ .left = *range,
				     .stops_at_fault = !index && draft->stack.stops_at_fault };
	copy_stack_pages(draft, remote);
	range->end = copy->left.start;
	close_section(draft);
}

/* With less room in the ring than the plan takes, only the innermost frames are copied. */
static __always_inline void copy_stack(struct draft *draft, struct task_struct *remote, __u64 room)
{
	struct range *ranges = draft->stack.ranges;
	__u64 size = span_of(&ranges[0]) + span_of(&ranges[1]);

	if (size > DEGRADED_STACK_SIZE && size > room) {
		draft->record.flags |= RECORD_DEGRADED;
		ranges[0].end =
			lesser(ranges[0].end, page_of(ranges[0].start) + DEGRADED_STACK_SIZE);
		ranges[1] = (struct range){ 0 };
	}
	copy_stack_range(draft, remote, 0);
	copy_stack_range(draft, remote, 1);
}

/* For probes: the copy of up to MAX_APPEND_SIZE bytes of the stack, or NULL. */
static __always_inline const void *copied_stack_at(struct draft *draft, __u64 address, __u64 size)
{
	const struct stack_plan *plan = &draft->stack;

	if (is_within(&plan->ranges[0], address, size))
		return draft_at(draft, plan->offsets[0] + address - plan->ranges[0].start);
	if (is_within(&plan->ranges[1], address, size))
		return draft_at(draft, plan->offsets[1] + address - plan->ranges[1].start);
	return NULL;
}

static __always_inline void copy_code(struct draft *draft, struct task_struct *remote)
{
	struct code_section *code = next_section(draft);
	__u64 pc = draft->registers.pc;

	code->address = pc - CODE_WINDOW_SIZE / 2;
	if (!read_target(draft, remote, code->bytes, CODE_WINDOW_SIZE, code->address)) {
		/* The window crossed into a missing page; the pc's own page is present. */
		code->address = code->address < page_of(pc)
					? page_of(pc)
					: page_of(pc) + STACK_PAGE_SIZE - CODE_WINDOW_SIZE;
		if (!read_target(draft, remote, code->bytes, CODE_WINDOW_SIZE, code->address))
			return;
	}
	add_section(draft, SECTION_CODE, sizeof(*code));
}

struct chain_walk {
	__u64 floor;
	__u64 frame;
};

static __always_inline bool follow_link(struct draft *draft, struct task_struct *remote)
{
	struct chain_walk *walk = LOOP_STATE(draft, struct chain_walk);
	__u64 saved[2];

	if (walk->frame - walk->floor > THREAD_STACK_SIZE ||
	    !read_target(draft, remote, saved, sizeof(saved), walk->frame))
		return false;
	*(struct chain_link *)draft_end(draft) = (struct chain_link){ saved[1], walk->frame };
	draft->record.size += sizeof(struct chain_link);
	*walk = (struct chain_walk){ .floor = walk->frame + sizeof(saved), .frame = saved[0] };
	return true;
}

DEFINE_LOOP(follow_links, follow_link, CHAIN_MAX_FRAMES / 32, 32)

static __always_inline void walk_frame_pointers(struct draft *draft, struct task_struct *remote)
{
	*LOOP_STATE(draft, struct chain_walk) =
		(struct chain_walk){ .floor = draft->registers.sp, .frame = draft->registers.fp };
	open_section(draft, SECTION_CHAIN);
	follow_links(draft, remote);
	close_section(draft);
}
