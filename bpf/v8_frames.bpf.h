/*
 * Notes which function each JavaScript frame runs. V8's collector moves function objects hundreds
 * of times a second, so it has to be done at the instant of the sample. Part of sampler.bpf.c.
 */
#pragma once

#define WORD 8ULL
#define HEAP_TAG 1
#define SCRIPT_ID_OFFSET 68	    /* the upper half of a small integer */
#define DEBUG_INFO_SCRIPT_OFFSET 24 /* it stands in for the script while a debugger is attached */
#define MAX_FRAME_MARKER 128
#define MAX_V8_FRAME_SIZE 65536
#define ROOT_FRAMES_SIZE 512
#define WORDS_PER_SEARCH 32
#define MAX_WALK_STEPS 1536
#define STEPS_PER_CALL 48
#define SEEN_SLOTS 16384

struct v8_walk {
	struct v8_probe layout;
	__u64 sp;
	__u64 top;
	__u64 frame;	   /* 0 while searching for one */
	__u64 search_from; /* no frame below this is still to be found */
	__u64 thread;
	__u32 count;
	__u32 has_new_function;
	__u64 words[WORDS_PER_SEARCH + 2]; /* too much for the 512 bytes of stack */
	struct probed_frame frames[PROBED_PAGES * STACK_PAGE_SIZE / sizeof(struct probed_frame)];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct v8_walk);
} v8_walks SEC(".maps");

/* A function that is not here has its name read at once, before it can die. */
__u32 seen_functions[SEEN_SLOTS] = { 0 };

static __always_inline struct v8_walk *current_v8_walk(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&v8_walks, &zero);
}

/* A failed read gives 0. */
static __always_inline __u64 read_field(__u64 object, __u64 offset, __u32 size)
{
	__u64 value = 0;

	bpf_probe_read_user(&value, size, (const void *)(object - HEAP_TAG + offset));
	return value;
}

/* While the collector runs, an object that it has moved has its new address in place of a map. */
static __always_inline __u64 type_of(const struct v8_probe *layout, __u64 *object)
{
	__u64 map = read_field(*object, 0, WORD);

	if (!(map & HEAP_TAG)) {
		*object = map + HEAP_TAG;
		map = read_field(*object, 0, WORD);
	}
	return read_field(map, layout->map_type, sizeof(__u16));
}

static __always_inline void note_if_new(struct v8_walk *walk, const struct probed_frame *frame)
{
	__u64 hash =
		(walk->thread * 0x9e3779b1 + frame->script_id) * 0x9e3779b1 + frame->literal_id;
	__u32 *slot = &seen_functions[(hash * 0x9e3779b97f4a7c15) >> 50];

	walk->has_new_function |= *slot ^ (__u32)hash;
	*slot = hash;
}

/* A global function, which the verifier checks only once. False if it is no function. */
__noinline int note_function(__u64 function, __u64 frame_address)
{
	struct v8_walk *walk = current_v8_walk();

	if (!walk || !(function & HEAP_TAG))
		return false;

	const struct v8_probe *layout = &walk->layout;
	__u64 type = type_of(layout, &function);

	if (type < layout->first_function_type || type > layout->last_function_type)
		return false;

	__u64 shared = read_field(function, layout->function_shared, WORD);

	type_of(layout, &shared);

	__u64 script = read_field(shared, layout->shared_script, WORD);

	type = type_of(layout, &script);
	if (type == layout->debug_info_type) {
		script = read_field(script, DEBUG_INFO_SCRIPT_OFFSET, WORD);
		type = type_of(layout, &script);
	}

	/* Checked just before its use: Linux 6.1 loses the bound of a value that is spilled. */
	__u64 index = walk->count;

	if (index >= sizeof(walk->frames) / sizeof(*walk->frames))
		return false;

	struct probed_frame *frame = &walk->frames[index];

	frame->address = frame_address;
	frame->shared = shared;
	frame->script_id = type == layout->script_type
				   ? read_field(script, SCRIPT_ID_OFFSET, sizeof(__u32))
				   : 0;
	frame->literal_id = read_field(shared, layout->shared_literal_id, sizeof(__u32));
	note_if_new(walk, frame);
	walk->count = index + 1;
	return true;
}

/* Below the saved rbp, a V8 frame has a small marker, or a context and a function. */
__noinline int search_for_frame(void)
{
	struct v8_walk *walk = current_v8_walk();

	if (!walk || walk->search_from >= walk->top ||
	    bpf_probe_read_user(walk->words, sizeof(walk->words),
				(const void *)(walk->search_from - 2 * WORD)))
		return false;

	const __u64 *words = walk->words;
	__u64 address = walk->search_from;

	for (__u64 i = 2; i < WORDS_PER_SEARCH + 2; i++, address += WORD) {
		__u64 below = words[i - 1];

		if (words[i] - address - 2 * WORD < MAX_V8_FRAME_SIZE &&
		    (below & HEAP_TAG ? words[i - 2] & HEAP_TAG : below - 1 < MAX_FRAME_MARKER)) {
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
__noinline int take_v8_step(void)
{
	struct v8_walk *walk = current_v8_walk();
	struct {
		__u64 function, context, caller;
	} slots;

	if (!walk)
		return false;

	__u64 frame = walk->frame;

	if (!frame)
		return search_for_frame();
	walk->frame = 0;
	if (frame < walk->sp || frame >= walk->top ||
	    bpf_probe_read_user(&slots, sizeof(slots), (const void *)(frame - 2 * WORD)))
		return true;
	if (frame - 2 * WORD >= walk->sp && (slots.context & HEAP_TAG) &&
	    note_function(slots.function, frame))
		walk->search_from = frame + 2 * WORD;
	if (slots.caller > frame)
		walk->frame = slots.caller;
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
static __always_inline struct v8_walk *
walk_v8_frames(const struct v8_probe *layout, const struct stack_registers *registers, __u64 top)
{
	struct v8_walk *walk = current_v8_walk();

	if (!walk)
		return NULL;
	walk->layout = *layout;
	walk->sp = walk->search_from = registers->sp;
	walk->top = top ? top : registers->sp + FOREIGN_STACK_PAGES * STACK_PAGE_SIZE;
	walk->frame = registers->bp;
	walk->thread = bpf_get_current_pid_tgid();
	walk->count = walk->has_new_function = 0;
	note_function(registers->di, 0);
#pragma unroll /* as in search_words */
	for (int i = 0; i < MAX_WALK_STEPS / STEPS_PER_CALL; i++)
		if (!take_v8_steps())
			break;
	return walk;
}
