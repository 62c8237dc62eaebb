/*
 * Samples the threads that are not on a CPU, in jitprof's own thread, which may sleep to read
 * their memory. Part of sampler.bpf.c.
 */
#pragma once

const volatile __u32 wanted_states = 0; /* a bit for each */
const volatile __u64 pass_interval = 1;

struct thread_pass pass = { 0 };

/* A sample stays true for as long as all of this does. */
struct sampled_thread {
	__u64 switches;
	__u64 epoch;
	__u64 table_id;
	__u32 probe_kind;
	__u32 state;
	struct process_key process;
	__u32 tid;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct sampled_thread);
} sampled_threads SEC(".maps");

/* A reservation in the ring would hold up other CPUs' records while this sleeps. */
struct draft {
	__u8 header[sizeof(struct sample_event)] __attribute__((aligned(8)));
	struct payload_page pages[STACK_MAX_PAGES + STACK_TOP_PAGES];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct draft);
} drafts SEC(".maps");

struct remote_copy {
	struct task_struct *task;
	struct sample_event *event;
	union {
		struct chain_walk chain;
		struct {
			__u64 top;
			__u64 sp;
		}; /* of the signal stack, and what it interrupted */
	};
	__u64 stop_at_fault;
};

static __always_inline bool read_task(struct task_struct *task, void *to, __u32 size, __u64 address)
{
	return !bpf_copy_from_user_task(to, size, (const void *)address, task, 0);
}

static long copy_remote_page(__u64 index, struct remote_copy *copy)
{
	struct sample_event *event = copy->event;

	if (index >= sizeof(event->page_was_read) || index >= event->low_pages + event->top_pages)
		return true;

	struct stack_part part = part_for_page(event, index);

	note_page(event, index, copy->stop_at_fault,
		  read_task(copy->task, &((struct payload_page *)event->payload)[index],
			    at_most_a_page(part.size), part.address));
	return false;
}

static long follow_remote_link(__u64 index, struct remote_copy *copy)
{
	__u64 saved[2];

	if (index >= CHAIN_MAX_FRAMES || !may_follow(&copy->chain) ||
	    !read_task(copy->task, saved, sizeof(saved), copy->chain.frame))
		return true;
	take_link(&copy->chain, &((struct chain_link *)copy->event->payload)[index], saved);
	copy->event->chain_depth++;
	return false;
}

struct area {
	__u64 start;
	__u64 end;
	__u64 has_file;
};

static long note_area(struct task_struct *task, struct vm_area_struct *vma, struct area *area)
{
	(void)task;
	*area = (struct area){ vma->vm_start, vma->vm_end, vma->vm_file != NULL };
	return 0;
}

/* Empty if nothing is mapped there, or if the mappings are being changed. */
static __always_inline struct area area_at(struct task_struct *task, __u64 address)
{
	struct area area = { 0 };

	bpf_find_vma(task, address, note_area, &area, 0);
	return area;
}

/* A page of a file may be on a hung mount, and the read would wait for it. */
static __always_inline void copy_remote_code(struct sample_event *event, struct task_struct *task)
{
	__u64 code = event->registers.ip - CODE_WINDOW_SIZE / 2;
	struct area area = area_at(task, event->registers.ip);

	if (!area.has_file && code >= area.start && code + CODE_WINDOW_SIZE <= area.end &&
	    read_task(task, event->code, CODE_WINDOW_SIZE, code))
		event->code_address = code;
}

/* A stack with no known top is read blindly, and such a file may be its neighbour. */
static __always_inline void keep_to_own_area(struct stack_plan *plan, struct task_struct *task,
					     __u64 sp)
{
	struct area area = area_at(task, sp);
	__u64 pages = area.end ? (area.end - plan->low_address) / STACK_PAGE_SIZE : 0;

	if (pages < plan->low_pages)
		plan->low_pages = pages;
}

static long try_remote_fpu_place(__u64 index, struct remote_copy *search)
{
	__u64 place = fpu_state_place(search->top, index);
	__u64 word;

	if (!read_task(search->task, &word, sizeof(word),
		       ucontext_field(place, UCONTEXT_FPU_STATE)))
		return true;
	if (word != place)
		return false;
	read_task(search->task, &search->sp, sizeof(search->sp),
		  ucontext_field(place, UCONTEXT_SP));
	return true;
}

/* Keeps out of files, for the same reason. */
static __always_inline void plan_remote_signal_stacks(struct stack_plan *plan,
						      struct task_struct *task,
						      struct remote_copy *search, __u64 sp)
{
	search->top = signal_stack_top(task, sp);
	search->sp = 0;
	if (!search->top || search->top > area_at(task, sp).end)
		return;
	bpf_loop(FPU_STATE_PLACES, try_remote_fpu_place, search, 0);

	struct area area = area_at(task, search->sp);

	if (!search->sp || !area.end || area.has_file)
		return;
	plan_signal_stacks(plan, task, search->top, search->sp);

	__u64 pages = (area.end - plan->top_address) / STACK_PAGE_SIZE;

	if (pages < plan->top_pages)
		plan->top_pages = pages;
}

static __always_inline void copy_remote_stack(struct sample_event *event, struct sample *sample)
{
	struct task_struct *task = sample->task;
	const struct process_settings *known = sample->settings;
	struct remote_copy copy = { .task = task,
				    .event = event,
				    .chain = { event->registers.sp, event->registers.bp } };

	event->stack_top = sample->stack.top = find_stack_top(task, event->registers.sp);
	if (frame_pointers_only) {
		bpf_loop(CHAIN_MAX_FRAMES, follow_remote_link, &copy, 0);
		return;
	}
	if (known && known->probe.kind == PROBE_WORD &&
	    read_task(task, &event->probed_word, sizeof(__u32), known->probe.word_address))
		event->flags |= SAMPLE_HAS_PROBED_WORD;
	copy_remote_code(event, task);
	plan_stack_copy(&sample->stack, event->registers.sp);
	if (!sample->stack.top)
		keep_to_own_area(&sample->stack, task, event->registers.sp);
	plan_remote_signal_stacks(&sample->stack, task, &copy, event->registers.sp);
	if (known && known->probe.kind == PROBE_GO_STACKS)
		plan_go_stacks(&sample->stack, task, task, event->registers.sp, &known->probe.go);
	adopt_plan(event, &sample->stack);
	copy.stop_at_fault = sample->stack.stop_at_fault;
	bpf_loop(STACK_MAX_PAGES + STACK_TOP_PAGES, copy_remote_page, &copy, 0);
}

static __always_inline __u64 switches_of(const struct task_struct *task)
{
	return task->nvcsw + task->nivcsw;
}

/* Kernels differ in the field's width. */
static __always_inline bool is_on_cpu(const struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD(task, on_cpu);
}

static __always_inline bool has_run_since(const struct task_struct *task, __u64 switches)
{
	return is_on_cpu(task) || switches_of(task) != switches;
}

static __always_inline enum thread_state state_of(struct task_struct *task)
{
	__u32 state = task->__state;

	if (!state)
		return THREAD_RUNNABLE;
	if ((state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE)
		return THREAD_IN_IO;
	return BPF_CORE_READ_BITFIELD(task, in_iowait) ? THREAD_IN_IO : THREAD_SLEEPING;
}

/* The CPU sampler accounts for such a thread, but for the time that the passes take from it. */
static __always_inline bool was_displaced_by_pass(const struct task_struct *task)
{
	return task->thread_info.cpu == bpf_get_smp_processor_id() &&
	       task->sched_info.last_queued == bpf_get_current_task_btf()->sched_info.last_arrival;
}

static __always_inline bool send_draft(void *ring, struct sample_event *event)
{
	__u64 size = sizeof(*event) + (event->low_pages + event->top_pages) * STACK_PAGE_SIZE +
		     event->chain_depth * sizeof(struct chain_link);

	return size <= sizeof(struct draft) &&
	       !bpf_ringbuf_output(ring, event, size, BPF_RB_NO_WAKEUP);
}

/* False unless user space has got a sample that can be repeated. */
static __always_inline bool send_thread(void *ring, struct sample *sample,
					const struct sampled_thread *now)
{
	struct task_struct *task = sample->task;
	__u32 zero = 0;
	struct sample_event *event = bpf_map_lookup_elem(&drafts, &zero);

	if (!event)
		return false;
	sample->heading.time = bpf_ktime_get_ns();
	if (!has_user_stack(task))
		sample->heading.flags |= SAMPLE_NO_USER_STACK;
	complete_heading(sample);
	fill_header(event, &sample->heading, task);
	if (sample->heading.flags & SAMPLE_REMINDER)
		return send_draft(ring, event);
	event->state = now->state;
	note_kernel_depth(event, bpf_get_task_stack(task, event->kernel_frames,
						    sizeof(event->kernel_frames), 0));
	bpf_probe_read_kernel(&event->registers, sizeof(event->registers), registers_of(task));
	/* The time still counts for its state, but nothing tells where the thread was. */
	if (has_run_since(task, now->switches)) {
		event->registers = (struct user_registers){ 0 };
		event->kernel_depth = 0;
	} else if (!(sample->heading.flags & SAMPLE_NO_USER_STACK)) {
		copy_remote_stack(event, sample);
	}
	/* The copy is then of no single instant. */
	if (has_run_since(task, now->switches)) {
		event->low_pages = event->top_pages = event->chain_depth = 0;
		event->flags |= SAMPLE_HAS_WOKEN;
	}

	bool was_sent = send_draft(ring, event);

	count_samples(sample, sample->heading.period / pass_interval, was_sent);
	return was_sent;
}

static __always_inline bool is_half_full(void *ring)
{
	return bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) > ring_size / 2;
}

/* Reading the ids is a quarter of a visit's cost, and they change only while the thread runs. */
static __always_inline struct sampled_thread look_at(struct task_struct *task,
						     const struct sampled_thread *last)
{
	struct sampled_thread now = { switches_of(task), pass.epoch, .state = state_of(task) };

	if (last && last->tid && last->switches == now.switches) {
		now.process = last->process;
		now.tid = last->tid;
	} else {
		now.process = key_of(task);
		now.tid = visible_id(task);
	}
	return now;
}

/* Returns 1 to be called for the same thread again, once the ring has been drained. */
SEC("iter.s/task")
int visit_thread(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task || is_on_cpu(task) || task->exit_state)
		return 0;

	struct sampled_thread *last = bpf_task_storage_get(&sampled_threads, task, NULL, 0);
	struct sampled_thread now = look_at(task, last);
	struct sample sample = { .task = task,
				 .heading.process = now.process,
				 .heading.period = pass.weight };
	struct repeat_event repeat = { now.process.pid, now.tid };

	if (!repeat.pid || (pass.pid && repeat.pid != pass.pid) || !is_target(task, repeat.pid))
		return 0;
	sample.settings = bpf_map_lookup_elem(&settings, &sample.heading.process);
	if (sample.settings) {
		now.table_id = sample.settings->table_id;
		now.probe_kind = sample.settings->probe.kind;
	}
	if (now.state == THREAD_RUNNABLE && was_displaced_by_pass(task))
		sample.heading.period = pass.own_weight;
	if (pass.number == 1) {
		sample.heading.flags = SAMPLE_REMINDER;
		if (repeat.tid != repeat.pid)
			return 0;
	} else if ((sample.settings && sample.settings->ignored) || !sample.heading.period ||
		   !(wanted_states >> now.state & 1)) {
		return 0;
	}
	if (!last)
		last = bpf_task_storage_get(&sampled_threads, task, NULL,
					    BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (last && last->switches == now.switches && last->epoch == now.epoch &&
	    last->state == now.state && last->table_id == now.table_id &&
	    last->probe_kind == now.probe_kind) {
		bpf_seq_write(context->meta->seq, &repeat, sizeof(repeat));
		return 0;
	}

	void *ring = current_ring();

	if (!ring)
		return 0;
	if (is_half_full(ring) && !pass.has_drained)
		return 1;
	pass.has_drained = false;
	if (send_thread(ring, &sample, &now) && last && pass.number > 1)
		*last = now;
	return 0;
}
