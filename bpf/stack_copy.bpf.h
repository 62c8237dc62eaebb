/*
 * Copies the used part of a user stack into a record. Part of sampler.bpf.c.
 *
 * The verifier follows every turn of a loop on every path that leads to it, but checks a global
 * function only once. So the bodies of long loops are global functions, whose pointers it takes
 * to be possibly NULL.
 */
#pragma once

#define RED_ZONE_SIZE 128
#define THREAD_STACK_SIZE (8 << 20)
#define FOREIGN_STACK_PAGES 8
#define DEGRADED_STACK_PAGES 2
#define SECOND_STACK_PAGES 2
#define SECOND_STACK_SEARCH_WORDS 256
#define WORDS_PER_CALL 16
#define PAGES_PER_CALL 4
#define LINKS_PER_CALL 32

struct stack_plan {
	__u64 low_address;
	__u64 low_end; /* 0 if it is not known */
	__u64 top;
	__u64 top_address;
	__u64 low_pages;
	__u64 top_pages;
	__u64 stop_at_fault;
	__u64 probed; /* what a runtime has had read */
	__u64 probed_frames;
	struct go_stacks go;
};

static __always_inline const struct user_registers *registers_of(struct task_struct *task)
{
	return (const struct user_registers *)bpf_task_pt_regs(task);
}

static __always_inline __u64 page_of(__u64 address)
{
	return address & ~(STACK_PAGE_SIZE - 1);
}

/* A thread's control block lies just above its stack; the main thread has start_stack. */
static __always_inline __u64 find_stack_top(struct task_struct *task, __u64 sp)
{
	__u64 thread_top = task->thread.fsbase;
	__u64 main_top = task->mm->start_stack;
	__u64 top = thread_top - sp < main_top - sp ? thread_top : main_top;

	return top - sp <= THREAD_STACK_SIZE ? top : 0;
}

static __always_inline void plan_stack_copy(struct stack_plan *plan, __u64 sp)
{
	plan->low_address = page_of(sp - RED_ZONE_SIZE);
	plan->low_end = plan->top ? plan->top + RED_ZONE_SIZE : 0;
	plan->low_pages = (page_of(plan->top) - plan->low_address) / STACK_PAGE_SIZE + 1;
	if (!plan->top) {
		plan->low_pages = FOREIGN_STACK_PAGES;
		plan->stop_at_fault = true;
	} else if (plan->low_pages > STACK_MAX_PAGES) {
		plan->low_pages = STACK_MAX_PAGES;
		plan->top_pages = STACK_TOP_PAGES;
		plan->top_address = page_of(plan->top) - (STACK_TOP_PAGES - 1) * STACK_PAGE_SIZE;
		plan->stop_at_fault = true;
	}
}

struct second_stack_search {
	__u64 sp;
	__u64 top;
	__u64 code_start;
	__u64 code_end;
	__u64 candidate;
	__u64 next;
	__u64 found;
};

/* Tries the candidate, and takes the next from the stack. False when the search is over. */
__noinline int search_word(struct second_stack_search *search)
{
	__u64 frame[2];

	if (!search)
		return false;

	__u64 candidate = search->candidate;

	if (candidate - search->sp > search->top - search->sp && candidate >= 1ULL << 32 &&
	    !(candidate >> 47) && !(candidate % sizeof(__u64)) &&
	    !bpf_probe_read_user(frame, sizeof(frame), (const void *)candidate) &&
	    frame[0] - candidate - 1 < STACK_PAGE_SIZE &&
	    frame[1] - search->code_start < search->code_end - search->code_start) {
		search->found = candidate;
		return false;
	}

	const void *next = (const void *)search->next;

	search->next += sizeof(candidate);
	return !bpf_probe_read_user(&search->candidate, sizeof(candidate), next);
}

/* Linux 6.1 rejects a loop that falls through to its head, as clang lays these out. */
__noinline int search_words(struct second_stack_search *search)
{
#pragma unroll
	for (int i = 0; i < WORDS_PER_CALL; i++)
		if (!search_word(search))
			return false;
	return true;
}

/*
 * The runtime's frame pointer is still in rbp, or native code has pushed it. A stale one does no
 * harm: user space knows the true value, and stops if that is not in the copy.
 */
__noinline __u64 find_second_stack(__u64 sp, __u64 bp, __u64 top, __u64 code_start, __u64 code_end)
{
	struct second_stack_search search = { sp, top, code_start, code_end, bp, sp, 0 };

#pragma unroll /* as in search_words */
	for (__u64 i = 0; i < SECOND_STACK_SEARCH_WORDS; i += WORDS_PER_CALL)
		if (!search_words(&search))
			break;
	return search.found;
}

static __always_inline void plan_second_stack(struct stack_plan *plan, __u64 sp, __u64 bp,
					      const struct runtime_probe *probe)
{
	if (probe->kind != PROBE_SECOND_STACK || !plan->top || plan->top_pages)
		return;
	plan->top_address =
		page_of(find_second_stack(sp, bp, plan->top, probe->code_start, probe->code_end));
	plan->top_pages = plan->top_address ? SECOND_STACK_PAGES : 0;
}

static __always_inline __u64 probed_pages(const struct stack_plan *plan)
{
	return (plan->probed_frames * sizeof(struct probed_frame) + STACK_PAGE_SIZE - 1) /
	       STACK_PAGE_SIZE;
}

struct payload_page {
	__u8 bytes[STACK_PAGE_SIZE];
};

struct payload_part {
	struct payload_page pages[PAGES_PER_CALL];
};

struct stack_part {
	__u64 address;
	__u64 size;
};

/* What is in use of the stack's page for a page of the payload. */
static __always_inline struct stack_part part_for_page(const struct sample_event *event,
						       __u64 index)
{
	if (index >= event->low_pages)
		return (struct stack_part){ event->top_address +
						    (index - event->low_pages) * STACK_PAGE_SIZE,
					    STACK_PAGE_SIZE };

	__u64 from = index ? index * STACK_PAGE_SIZE : event->used_from;
	__u64 to = (index + 1) * STACK_PAGE_SIZE;

	return (struct stack_part){ event->low_address + from,
				    (to < event->used_to ? to : event->used_to) - from };
}

/* The verifier has to see the bound on the very register that is passed. */
static __always_inline __u64 at_most_a_page(__u64 size)
{
	barrier_var(size);
	return size < STACK_PAGE_SIZE ? size : STACK_PAGE_SIZE;
}

static __always_inline void note_page(struct sample_event *event, __u64 index, bool stop_at_fault,
				      bool was_read)
{
	event->page_was_read[index] = was_read;
	/* Page 0 may hold only the red zone, and need not exist. */
	if (!was_read && stop_at_fault && index > 0 && index < event->low_pages)
		event->low_pages = index + 1;
}

/* Fills one page of the payload. False if it is past the last. */
__noinline int copy_page(struct sample_event *event, struct payload_page *page, __u64 index,
			 const struct stack_plan *plan)
{
	if (!event || !page || !plan)
		return false;

	__u64 stack_pages = event->low_pages + event->top_pages;

	if (index >= stack_pages) {
		__u64 offset = (index - stack_pages) * STACK_PAGE_SIZE;
		__u64 size = event->probed_frames * sizeof(struct probed_frame);

		if (offset >= size)
			return false;
		bpf_probe_read_kernel(page, at_most_a_page(size - offset),
				      (const void *)(plan->probed + offset));
		return true;
	}

	if (index >= sizeof(event->page_was_read))
		return false;

	struct stack_part part = part_for_page(event, index);

	note_page(
		event, index, plan->stop_at_fault,
		!bpf_probe_read_user(page, at_most_a_page(part.size), (const void *)part.address));
	return true;
}

static __always_inline void adopt_plan(struct sample_event *event, const struct stack_plan *plan)
{
	event->stack_top = plan->top;
	event->go = plan->go;
	event->low_address = plan->low_address;
	event->low_pages = plan->low_pages;
	event->top_pages = plan->top_pages;
	event->probed_frames = plan->probed_frames;
	event->top_address = plan->top_address;
	event->used_from = (event->registers.sp - RED_ZONE_SIZE) % STACK_PAGE_SIZE & -sizeof(__u64);
	event->used_to = plan->low_end ? (plan->low_end - plan->low_address) & -sizeof(__u64) : ~0U;
}

__noinline int copy_part(struct sample_event *event, struct payload_part *part, __u64 first,
			 const struct stack_plan *plan)
{
	if (!part)
		return false;

#pragma unroll /* as in search_words */
	for (__u64 i = 0; i < PAGES_PER_CALL; i++)
		if (!copy_page(event, &part->pages[i], first + i, plan))
			return false;
	return true;
}

/* Loops over a constant capacity, so that the verifier sees every write in bounds. */
static __always_inline void copy_stack(struct sample_event *event, const struct stack_plan *plan,
				       __u64 capacity)
{
	struct payload_page *pages = (struct payload_page *)event->payload;

	for (__u64 i = 0; capacity < PAGES_PER_CALL && i < capacity; i++)
		copy_page(event, &pages[i], i, plan);
	for (__u64 i = 0; i + PAGES_PER_CALL <= capacity; i += PAGES_PER_CALL)
		if (!copy_part(event, (struct payload_part *)&pages[i], i, plan))
			break;
}

static __always_inline void copy_code_window(struct sample_event *event)
{
	__u64 pc = event->registers.ip;
	__u64 address = pc - CODE_WINDOW_SIZE / 2;

	if (bpf_probe_read_user(event->code, CODE_WINDOW_SIZE, (const void *)address)) {
		/* The window crossed into a missing page; the pc's own page is present. */
		address = address < page_of(pc) ? page_of(pc)
						: page_of(pc) + STACK_PAGE_SIZE - CODE_WINDOW_SIZE;
		if (bpf_probe_read_user(event->code, CODE_WINDOW_SIZE, (const void *)address))
			return;
	}
	event->code_address = address;
}

struct chain_walk {
	__u64 floor;
	__u64 frame;
};

struct chain_part {
	struct chain_link links[LINKS_PER_CALL];
};

static __always_inline bool may_follow(const struct chain_walk *walk)
{
	return walk->frame - walk->floor <= THREAD_STACK_SIZE;
}

/* `saved` is the two words that the walk's frame points to. */
static __always_inline void take_link(struct chain_walk *walk, struct chain_link *link,
				      const __u64 *saved)
{
	*link = (struct chain_link){ saved[1], walk->frame };
	walk->floor = walk->frame + 2 * sizeof(*saved);
	walk->frame = saved[0];
}

/* Returns how many links it has filled. */
__noinline int follow_links(struct chain_walk *walk, struct chain_part *part)
{
	if (!walk || !part)
		return 0;

#pragma unroll /* as in search_words */
	for (int i = 0; i < LINKS_PER_CALL; i++) {
		__u64 saved[2];

		if (!may_follow(walk) ||
		    bpf_probe_read_user(saved, sizeof(saved), (const void *)walk->frame))
			return i;
		take_link(walk, &part->links[i], saved);
	}
	return LINKS_PER_CALL;
}

static __always_inline void walk_frame_pointers(struct sample_event *event)
{
	struct chain_part *parts = (struct chain_part *)event->payload;
	struct chain_walk walk = { event->registers.sp, event->registers.bp };

#pragma unroll /* as in search_words */
	for (__u32 i = 0; i < CHAIN_MAX_FRAMES / LINKS_PER_CALL; i++) {
		int count = follow_links(&walk, &parts[i]);

		event->chain_depth += count;
		if (count < LINKS_PER_CALL)
			break;
	}
}
