/*
 * Notes which function each JavaScript frame runs. V8's collector moves function objects hundreds
 * of times a second, so it has to be done at the instant of the sample. Part of sampler.bpf.c.
 */
#pragma once

#define MAX_FRAME_MARKER 128
#define MAX_V8_FRAME_SIZE 65536
#define ROOT_FRAMES_SIZE 512
#define WORDS_PER_SEARCH 32
#define SEARCH_SIZE ((WORDS_PER_SEARCH + 2) * WORD)
#define MAX_WALK_STEPS 1536
#define STEPS_PER_CALL 48

struct v8_slots {
	__u64 bytecode; /* unless the code is optimised */
	__u64 argument_count;
	__u64 function;
	__u64 context;
	__u64 caller; /* the one that rbp points to */
	__u64 return_address;
};

struct v8_walk {
	__u64 users; /* among the allocation hooks */
	__u64 sp;
	__u64 top;
	__u64 frame;	   /* 0 while searching for one */
	__u64 pc;	   /* in that frame, or 0 */
	__u64 search_from; /* no frame below this is still to be found */
	__u32 count;
	__u32 has_new_function;
	__u64 has_searched; /* so that its frames may be dead ones, whose slots are stale */
	__u64 window_start;
	__u64 window_size;
	__u8 window[STACK_PAGE_SIZE + SEARCH_SIZE]; /* onto the stack */
	struct probed_frame frames[PROBED_PAGES * STACK_PAGE_SIZE / sizeof(struct probed_frame)];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct v8_walk);
} v8_walks SEC(".maps");

static __always_inline struct v8_walk *current_v8_walk(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&v8_walks, &zero);
}

/* False if it is no function. */
__noinline int note_function(__u64 function, __u64 frame_address, __u64 code_mark)
{
	struct v8_walk *walk = current_v8_walk();
	struct function_reader *reader = current_function_reader();

	if (!walk || !reader || !may_be_object(function))
		return false;

	const struct known_frame *known =
		identify_function(reader, function, frame_address, code_mark);
	/* Checked just before its use: Linux 6.1 loses the bound of a value that is spilled. */
	__u64 index = walk->count;

	if (!known->shared || index >= sizeof(walk->frames) / sizeof(*walk->frames))
		return false;
	walk->frames[index] = (struct probed_frame){ frame_address, known->shared, known->script_id,
						     known->literal_id };
	walk->count = index + 1;
	return true;
}

/* NULL if they cannot be read. The rest of their page is read with them, for the next frames. */
static __always_inline const __u64 *stack_words(struct v8_walk *walk, __u64 address,
						const __u64 size)
{
	__u64 offset = address - walk->window_start;

	if (offset >= STACK_PAGE_SIZE || offset + size > walk->window_size) {
		__u64 wanted = size + -(address + size) % STACK_PAGE_SIZE;

		walk->window_size = 0;
		if (bpf_probe_read_user(walk->window, wanted, (const void *)address))
			return NULL;
		walk->window_start = address;
		walk->window_size = wanted;
		offset = 0;
	}
	return (const __u64 *)&walk->window[offset % STACK_PAGE_SIZE];
}

static __always_inline bool is_marker(__u64 word)
{
	return word - 1 < MAX_FRAME_MARKER;
}

/* Below the saved rbp, a V8 frame has a small marker, or a context and a function. */
__noinline int search_for_frame(void)
{
	struct v8_walk *walk = current_v8_walk();
	const __u64 *words = walk && walk->search_from < walk->top
				     ? stack_words(walk, walk->search_from - 2 * WORD, SEARCH_SIZE)
				     : NULL;

	if (!words)
		return false;

	__u64 address = walk->search_from;

	walk->has_searched = true;
	for (__u64 i = 2; i < WORDS_PER_SEARCH + 2; i++, address += WORD) {
		__u64 below = words[i - 1];

		if (words[i] - address - 2 * WORD < MAX_V8_FRAME_SIZE &&
		    (below & HEAP_TAG ? words[i - 2] & HEAP_TAG : is_marker(below))) {
			walk->frame = address;
			address += WORD;
			break;
		}
	}
	walk->search_from = address;
	return true;
}

/* The pc tells compiled functions apart, and the bytecode interpreted ones. */
static __always_inline __u64 mark_of_code(const struct v8_slots *slots, __u64 pc)
{
	return (pc * GOLDEN_RATIO + slots->bytecode) * GOLDEN_RATIO + slots->context;
}

/*
 * Follows rbp, and searches the stack where a library without frame pointers breaks the chain.
 * What is no real frame does no harm: user space asks only for the frames that it has unwound to.
 */
__noinline int take_v8_step(void)
{
	struct v8_walk *walk = current_v8_walk();

	if (!walk)
		return false;

	__u64 frame = walk->frame;
	__u64 pc = walk->pc;

	if (!frame)
		return search_for_frame();
	walk->frame = walk->pc = 0;

	const struct v8_slots *slots =
		frame >= walk->sp && frame < walk->top
			? (const void *)stack_words(
				  walk, frame - __builtin_offsetof(struct v8_slots, caller),
				  sizeof(*slots))
			: NULL;

	if (!slots)
		return true;

	bool is_noted = frame - 2 * WORD >= walk->sp && may_be_object(slots->context) &&
			note_function(slots->function, frame, pc ? mark_of_code(slots, pc) : 0);

	if (is_noted)
		walk->search_from = frame + 2 * WORD;
	if (slots->caller > frame)
		walk->frame = slots->caller;
	/* A native frame may return to code with no frame, which many functions call. */
	if (walk->frame && !walk->has_searched && (is_noted || is_marker(slots->context)))
		walk->pc = slots->return_address;
	return walk->top - frame > ROOT_FRAMES_SIZE;
}

/* Two short loops cost the verifier their sum, and not their product. */
__noinline int take_v8_steps(void)
{
#pragma unroll /* as in search_words */
	for (int i = 0; i < STEPS_PER_CALL; i++)
		if (!take_v8_step())
			return false;
	return true;
}

/* The first note, at address 0, is of the function in rdi, whose frame may not be built yet. */
static __always_inline struct v8_walk *walk_v8_frames(const struct v8_probe *layout,
						      const struct user_registers *registers,
						      __u64 top, __u64 time)
{
	struct v8_walk *walk = current_v8_walk();
	struct function_reader *reader = current_function_reader();

	if (!walk || !reader || walk->users > 1)
		return NULL;
	start_reading_functions(reader, layout, time);
	walk->sp = walk->search_from = registers->sp;
	walk->top = top ? top : registers->sp + FOREIGN_STACK_PAGES * STACK_PAGE_SIZE;
	walk->frame = registers->bp;
	walk->count = walk->window_size = walk->pc = walk->has_searched = 0;
	/* It often holds a 32-bit number, and a read that faults takes microseconds. */
	if (registers->di >> 32)
		note_function(registers->di, 0, 0);
#pragma unroll /* as in search_words */
	for (int i = 0; i < MAX_WALK_STEPS / STEPS_PER_CALL; i++)
		if (!take_v8_steps())
			break;
	walk->has_new_function = reader->has_new_function;
	return walk;
}
