/* Copies the used part of a user stack into a record. Part of sampler.bpf.c. */
#pragma once

#define RED_ZONE_SIZE 128
#define THREAD_STACK_SIZE (8 << 20)
#define FOREIGN_STACK_PAGES 8
#define DEGRADED_STACK_PAGES 2
#define SECOND_STACK_PAGES 2
#define SECOND_STACK_SEARCH_WORDS 256

struct stack_plan {
	__u64 low_address;
	__u64 top;
	__u64 top_address;
	__u64 low_pages;
	__u64 top_pages;
	bool stop_at_fault;
	__u64 probed; /* what a runtime has had read */
	__u64 probed_frames;
};

/* The few that are needed before there is a record to read them all into. */
struct stack_registers {
	__u64 sp;
	__u64 bp;
	__u64 di;
};

static __always_inline void read_stack_registers(struct task_struct *task,
						 struct stack_registers *registers)
{
	const struct user_registers *saved = (const void *)bpf_task_pt_regs(task);

	bpf_probe_read_kernel(&registers->sp, sizeof(__u64), &saved->sp);
	bpf_probe_read_kernel(&registers->bp, sizeof(__u64), &saved->bp);
	bpf_probe_read_kernel(&registers->di, sizeof(__u64), &saved->di);
}

static __always_inline __u64 page_of(__u64 address)
{
	return address & ~(STACK_PAGE_SIZE - 1);
}

/* A thread's control block lies just above its stack; the main thread has start_stack. */
static __always_inline __u64 find_stack_top(struct task_struct *task, __u64 sp)
{
	__u64 thread_top = BPF_CORE_READ(task, thread.fsbase);
	__u64 main_top = BPF_CORE_READ(task, mm, start_stack);
	__u64 top = thread_top - sp < main_top - sp ? thread_top : main_top;

	return top - sp <= THREAD_STACK_SIZE ? top : 0;
}

static __always_inline void plan_stack_copy(struct stack_plan *plan, __u64 sp)
{
	plan->low_address = page_of(sp - RED_ZONE_SIZE);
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

/*
 * The runtime's frame pointer is still in rbp, or native code has pushed it. A stale one does no
 * harm: user space knows the true value, and stops if that is not in the copy.
 */
__noinline __u64 find_second_stack(__u64 sp, __u64 candidate, __u64 top, __u64 code_start,
				   __u64 code_end)
{
	/* Linux 6.1 rejects a loop that falls through to its head, as clang lays this one out. */
#pragma unroll
	for (__u64 i = 0; i < SECOND_STACK_SEARCH_WORDS; i++) {
		__u64 frame[2];

		if (candidate - sp > top - sp && candidate >= 1ULL << 32 && !(candidate >> 47) &&
		    !(candidate % sizeof(__u64)) &&
		    !bpf_probe_read_user(frame, sizeof(frame), (const void *)candidate) &&
		    frame[0] - candidate - 1 < STACK_PAGE_SIZE &&
		    frame[1] - code_start < code_end - code_start)
			return candidate;
		if (bpf_probe_read_user(&candidate, sizeof(candidate),
					(const void *)(sp + i * sizeof(__u64))))
			break;
	}
	return 0;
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

static __always_inline bool copy_page(struct sample_event *event, __u64 index, __u64 address)
{
	bool copied = !bpf_probe_read_user(event->payload + index * STACK_PAGE_SIZE,
					   STACK_PAGE_SIZE, (const void *)address);

	event->page_was_read[index] = copied;
	return copied;
}

static __always_inline __u64 probed_pages(const struct stack_plan *plan)
{
	return (plan->probed_frames * sizeof(struct probed_frame) + STACK_PAGE_SIZE - 1) /
	       STACK_PAGE_SIZE;
}

/* One loop over a constant capacity, so that the verifier sees every write in bounds. */
static __always_inline void copy_stack(struct sample_event *event, const struct stack_plan *plan,
				       __u64 capacity)
{
	/* Read back from the record, whose values the verifier does not track. */
	const volatile struct sample_event *untracked = event;

	event->low_address = plan->low_address;
	event->low_pages = plan->low_pages;
	event->top_pages = plan->top_pages;
	event->probed_frames = plan->probed_frames;
	event->top_address = plan->top_address;

#pragma unroll /* as in find_second_stack */
	for (__u64 i = 0; i < capacity; i++) {
		__u64 low_pages = untracked->low_pages;
		__u64 stack_pages = low_pages + untracked->top_pages;

		if (i >= stack_pages) {
			__u64 offset = (i - stack_pages) * STACK_PAGE_SIZE;

			if (offset >= untracked->probed_frames * sizeof(struct probed_frame))
				break;
			bpf_probe_read_kernel(event->payload + i * STACK_PAGE_SIZE, STACK_PAGE_SIZE,
					      (const void *)(plan->probed + offset));
			continue;
		}
		if (i >= STACK_MAX_PAGES + STACK_TOP_PAGES)
			break;
		if (i >= low_pages) {
			copy_page(event, i,
				  untracked->top_address + (i - low_pages) * STACK_PAGE_SIZE);
			continue;
		}
		/* Page 0 may hold only the red zone, and need not exist. */
		if (!copy_page(event, i, untracked->low_address + i * STACK_PAGE_SIZE) && i > 0 &&
		    plan->stop_at_fault)
			event->low_pages = i + 1;
	}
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

static __always_inline void walk_frame_pointers(struct sample_event *event)
{
	struct chain_link *links = (struct chain_link *)event->payload;
	__u64 floor = event->registers.sp;
	__u64 frame = event->registers.bp;

	for (__u32 i = 0; i < CHAIN_MAX_FRAMES; i++) {
		__u64 saved[2];

		if (frame - floor > THREAD_STACK_SIZE ||
		    bpf_probe_read_user(saved, sizeof(saved), (const void *)frame))
			break;
		links[i].return_address = saved[1];
		links[i].frame = frame;
		event->chain_depth = i + 1;
		floor = frame + sizeof(saved);
		frame = saved[0];
	}
}
