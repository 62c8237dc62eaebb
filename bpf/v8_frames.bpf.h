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
	__u64 function;
	__u64 context;
	__u64 caller; /* the one that rbp points to */
};

struct v8_walk {
	__u64 is_claimed;
	__u64 sp;
	__u64 top;
	__u64 frame;	   /* 0 while searching for one */
	__u64 search_from; /* no frame below this is still to be found */
	__u64 count;
	struct function_reader reader;
	__u64 window_start;
	__u64 window_size;
	__u8 window[STACK_PAGE_SIZE + SEARCH_SIZE]; /* onto the stack */
	struct probed_frame frames[PROBED_PAGES * STACK_PAGE_SIZE / sizeof(struct probed_frame)];
};

/*
 * One for each CPU, and with allocation hooks SPARE_V8_WALKS more: unlike an interrupt, a hook can
 * lose its CPU to another in the middle of a walk. Their numbers start at 1.
 */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct v8_walk);
} v8_walks SEC(".maps");

static __always_inline struct v8_walk *find_v8_walk(__u32 number)
{
	__u32 index = number - 1;

	return bpf_map_lookup_elem(&v8_walks, &index);
}

__noinline int try_to_claim(__u32 number)
{
	struct v8_walk *walk = find_v8_walk(number);

	return walk && !__sync_lock_test_and_set(&walk->is_claimed, true);
}

/* The number of a walk that is now the caller's alone, or 0. */
__noinline __u32 claim_v8_walk(void)
{
	__u32 first = bpf_get_smp_processor_id() + 1;

#pragma unroll /* as in search_words */
	for (__u32 i = 0; i <= SPARE_V8_WALKS; i++)
		if (try_to_claim(first + i))
			return first + i;
	return 0;
}

__noinline int release_v8_walk(__u32 number)
{
	struct v8_walk *walk = find_v8_walk(number);

	if (walk)
		__sync_lock_test_and_set(&walk->is_claimed, false);
	return 0;
}

/* False if it is no function. */
__noinline int note_function(struct v8_walk *walk, __u64 function, __u64 frame_address)
{
	struct probed_frame frame = { .address = frame_address };

	if (!walk || !read_function(&walk->reader, function, &frame))
		return false;

	/* Checked just before its use: Linux 6.1 loses the bound of a value that is spilled. */
	__u64 index = walk->count;

	if (index >= sizeof(walk->frames) / sizeof(*walk->frames))
		return false;
	walk->frames[index] = frame;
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
__noinline int search_for_frame(struct v8_walk *walk)
{
	const __u64 *words = walk && walk->search_from < walk->top
				     ? stack_words(walk, walk->search_from - 2 * WORD, SEARCH_SIZE)
				     : NULL;

	if (!words)
		return false;

	__u64 address = walk->search_from;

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

/*
 * Follows rbp, and searches the stack where a library without frame pointers breaks the chain.
 * What is no real frame does no harm: user space asks only for the frames that it has unwound to.
 */
__noinline int take_v8_step(struct v8_walk *walk)
{
	if (!walk)
		return false;

	__u64 frame = walk->frame;

	if (!frame)
		return search_for_frame(walk);
	walk->frame = 0;

	const struct v8_slots *slots =
		frame >= walk->sp && frame < walk->top
			? (const void *)stack_words(
				  walk, frame - __builtin_offsetof(struct v8_slots, caller),
				  sizeof(*slots))
			: NULL;

	if (!slots)
		return true;
	if (frame - 2 * WORD >= walk->sp && may_be_object(slots->context) &&
	    note_function(walk, slots->function, frame))
		walk->search_from = frame + 2 * WORD;
	if (slots->caller > frame)
		walk->frame = slots->caller;
	return walk->top - frame > ROOT_FRAMES_SIZE;
}

/* Two short loops cost the verifier their sum, and not their product. */
__noinline int take_v8_steps(struct v8_walk *walk)
{
#pragma unroll /* as in search_words */
	for (int i = 0; i < STEPS_PER_CALL; i++)
		if (!take_v8_step(walk))
			return false;
	return true;
}

/* The first note, at address 0, is of the function in rdi, whose frame may not be built yet. */
static __always_inline void walk_v8_frames(struct v8_walk *walk, const struct v8_probe *layout,
					   const struct user_registers *registers, __u64 top)
{
	start_reading_functions(&walk->reader, layout);
	walk->sp = walk->search_from = registers->sp;
	walk->top = top ? top : registers->sp + FOREIGN_STACK_PAGES * STACK_PAGE_SIZE;
	walk->frame = registers->bp;
	walk->count = walk->window_size = 0;
	/* It often holds a 32-bit number, and a read that faults takes microseconds. */
	if (registers->di >> 32)
		note_function(walk, registers->di, 0);
#pragma unroll /* as in search_words */
	for (int i = 0; i < MAX_WALK_STEPS / STEPS_PER_CALL; i++)
		if (!take_v8_steps(walk))
			break;
}
