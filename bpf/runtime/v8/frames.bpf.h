/*
 * Notes which function each JavaScript frame runs. V8's collector moves function objects hundreds
 * of times a second, so it has to be done at the instant of the sample.
 */
#pragma once

#include "bpf/core/stack_copy.bpf.h"
#include "bpf/runtime/v8/functions.bpf.h"

#ifdef __TARGET_ARCH_arm64
#include "bpf/runtime/v8/aarch64.bpf.h"
#else
#include "bpf/runtime/v8/x86_64.bpf.h"
#endif

#define MAX_FRAME_MARKER 128
#define MAX_V8_FRAME_SIZE 65536
#define MAX_V8_FRAMES 1024
#define ROOT_FRAMES_SIZE 512
#define WORDS_PER_SEARCH 32
#define KNOWN_FUNCTIONS 64
#define DEOPTIMIZER_FUNCTION 1 /* this and the next are in words */
#define DEOPTIMIZER_FIRST_TOP 8

struct v8_slots {
	__u64 function;
	__u64 context;
	__u64 caller; /* the one that the frame pointer points to */
	__u64 return_address;
	__u64 arguments[REGEXP_ARGUMENT + 1];
};

/* Deep stacks repeat a few functions. An entry holds for one sample only. */
struct known_function {
	__u64 sample_time;
	__u64 function;
	struct v8_frame frame;
};

struct v8_walk {
	struct function_reader reader; /* first, for function_reader_of */
	__u64 top;
	__u64 frame;	   /* 0 while searching for one */
	__u64 search_from; /* no frame below this is still to be found */
	__u64 argument;	   /* a function whose frame may not be built yet, until it has been read */
	__u64 argument_address; /* for its note */
	__u64 regexp;		/* the argument that the current frame would have it in */
	__u64 count;
	__u64 has_passed_frame; /* of a function; the deoptimiser and regular expressions call none
				 */
	struct known_function known[KNOWN_FUNCTIONS];
};

static __always_inline bool is_marker(__u64 word)
{
	return word - 1 < MAX_FRAME_MARKER;
}

static __always_inline void add_note(struct draft *draft, __u64 address, __u64 value)
{
	*(struct v8_frame *)draft_end(draft) =
		(struct v8_frame){ .address = address, .shared = value };
	draft->record.size += sizeof(struct v8_frame);
	LOOP_STATE(draft, struct v8_walk)->count++;
}

/*
 * The deoptimiser's builtin moves a frame into a C++ object, pushes that object and calls C. The
 * object has the top of the frame, and then the caller's frame pointer and pc. The thread is
 * running.
 */
__noinline int leave_deoptimizer(__u32 draft_index, __u64 frame, __u64 slot)
{
	struct draft *draft = find_draft(draft_index);

	if (!draft)
		return false;

	struct v8_walk *walk = LOOP_STATE(draft, struct v8_walk);
	const __u64 *object = copied_stack_at(draft, slot, WORD);
	__u64 *words = walk->reader.object;

	if (!object || *object % (2 * WORD) || *object >> USER_ADDRESS_BITS ||
	    bpf_probe_read_user(words, MAX_OBJECT_SIZE, (const void *)*object))
		return false;
#pragma unroll /* as in DEFINE_LOOP */
	for (__u64 i = DEOPTIMIZER_FIRST_TOP; i + 2 < MAX_OBJECT_SIZE / WORD; i++) {
		if ((words[i] & -DEOPTIMIZER_PUSH_SIZE) != slot + DEOPTIMIZER_PUSH_SIZE ||
		    words[i + 1] < words[i] || !words[i + 2])
			continue;
		add_note(draft, frame + V8_NOTE_CALLERS_FP, words[i + 1]);
		add_note(draft, frame + V8_NOTE_CALLERS_PC, words[i + 2]);
		walk->argument = words[DEOPTIMIZER_FUNCTION];
		walk->argument_address = frame + V8_NOTE_DEOPTIMIZED;
		walk->search_from = words[i];
		walk->frame = words[i + 1];
		return true;
	}
	return false;
}

/* A JSRegExp often dies young, and its data does not. */
__noinline int note_regexp(__u32 draft_index, __u64 frame, __u64 argument)
{
	struct draft *draft = find_draft(draft_index);

	if (!draft)
		return 0;

	struct function_reader *reader = function_reader_of(draft);

	if (!read_object(draft, NULL, argument, REGEXP_DATA + WORD) ||
	    type_of_object(draft, NULL) != reader->layout.regexp_type)
		return 0;

	struct v8_frame note = { .shared = field_at(reader, REGEXP_DATA) };

	add_note(draft, frame + V8_NOTE_REGEXP, note.shared);
	note_if_new(draft, &note);
	return 0;
}

/* Below the saved frame pointer, a V8 frame has a small marker, or a context and a function. */
__noinline int search_for_v8_frame(__u32 draft_index)
{
	struct draft *draft = find_draft(draft_index);

	if (!draft)
		return false;

	struct v8_walk *walk = LOOP_STATE(draft, struct v8_walk);
	__u64 address = walk->search_from;
	/* What lies past the end of the copy can only suggest a frame that is then not found. */
	const __u64 *words = copied_stack_at(draft, address - 2 * WORD, 3 * WORD);

	if (!words || address >= walk->top)
		return false;
	for (__u64 i = 2; i < WORDS_PER_SEARCH + 2; i++, address += WORD) {
		__u64 below = words[i - 1];

		if (words[i] - address - 2 * WORD < MAX_V8_FRAME_SIZE &&
		    (below & HEAP_TAG ? words[i - 2] & HEAP_TAG : is_marker(below))) {
			walk->frame = address;
			address += WORD;
			break;
		}

		__u64 slot = deoptimizer_slot(&words[i], address);

		if (slot && !walk->has_passed_frame) {
			walk->search_from = address + WORD;
			leave_deoptimizer(draft->index, address - 2 * WORD, slot);
			return true;
		}
	}
	walk->search_from = address;
	return true;
}

/* Moves on to the caller, and gives what would be the frame's function, or 0. */
static __always_inline __u64 leave_v8_frame(struct draft *draft, struct v8_walk *walk,
					    struct task_struct *remote)
{
	__u64 frame = walk->frame;
	__u64 sp = draft->registers.sp;
	const struct v8_slots *slots = copied_stack_at(
		draft, frame - __builtin_offsetof(struct v8_slots, caller), 3 * WORD);

	walk->frame = 0;
	if (!slots || frame < sp || frame >= walk->top)
		return 0;
	/* What lies past the end of the copy can only suggest an object that is then not found. */
	if (!remote && !walk->has_passed_frame) {
#pragma unroll
		for (__u64 i = 0; i < 2 * DEOPTIMIZER_PLACES; i += 2) {
			__u64 slot = deoptimizer_slot(&slots->arguments[i], frame + (i + 2) * WORD);

			if (slot && leave_deoptimizer(draft->index, frame + i * WORD, slot))
				return 0;
		}
		walk->regexp = slots->arguments[REGEXP_ARGUMENT];
	}
	if (slots->caller > frame)
		walk->frame = slots->caller;
	if (walk->top - frame <= ROOT_FRAMES_SIZE)
		walk->top = 0;
	return frame - 2 * WORD >= sp && may_be_object(slots->context) ? slots->function : 0;
}

/*
 * Follows the frame pointers, and searches the stack where a library without them breaks the chain.
 * What is no real frame does no harm: user space asks only for the frames that it has unwound to.
 */
static __always_inline bool take_v8_step(struct draft *draft, struct task_struct *remote)
{
	struct v8_walk *walk = LOOP_STATE(draft, struct v8_walk);
	__u64 function = walk->argument;

	if (!function && !walk->frame)
		return search_for_v8_frame(draft->index);

	__u64 address = function ? walk->argument_address : walk->frame;

	walk->argument = walk->regexp = 0;
	if (!function)
		function = leave_v8_frame(draft, walk, remote);

	struct known_function *known =
		&walk->known[(function * GOLDEN_RATIO >> 32) % KNOWN_FUNCTIONS];

	if (known->function != function || known->sample_time != draft->record.time) {
		known->sample_time = 0;
		if (!read_function(draft, remote, function, &known->frame)) {
			if (walk->reader.layout.regexp_type && may_be_object(walk->regexp))
				note_regexp(draft->index, address, walk->regexp);
			return walk->top && walk->count < MAX_V8_FRAMES;
		}
		known->function = function;
		known->sample_time = draft->record.time;
	}
	known->frame.address = address;
	*(struct v8_frame *)draft_end(draft) = known->frame;
	draft->record.size += sizeof(known->frame);
	walk->count++;
	walk->has_passed_frame = address;
	if (address)
		walk->search_from = (address & -WORD) + 2 * WORD;
	return walk->top && walk->count < MAX_V8_FRAMES;
}

DEFINE_LOOP(walk_v8_frames, take_v8_step, 32, 48)

/* The first note, at address 0, is of the function in the register that V8 calls with. */
static __always_inline void probe_v8(struct draft *draft,
				     struct task_struct *task __attribute__((unused)),
				     struct task_struct *remote, const struct v8_probe *layout)
{
	struct v8_walk *walk = LOOP_STATE(draft, struct v8_walk);
	struct function_reader *reader = &walk->reader;
	__u64 argument = arguments_in(&draft->registers).at[FUNCTION_ARGUMENT];

	reader->layout = *layout;
	reader->function_map = reader->script_map = reader->script = reader->script_id = 0;
	walk->top = draft->stack.top ? draft->stack.top : draft->stack.ranges[0].end;
	walk->frame = draft->registers.fp;
	walk->search_from = draft->registers.sp;
	/* It often holds a 32-bit number, and a read that faults takes microseconds. */
	walk->argument = argument >> 32 ? argument : 0;
	walk->count = walk->argument_address = walk->has_passed_frame = 0;
	open_section(draft, SECTION_FIRST_PROBE + PROBE_V8);
	walk_v8_frames(draft, remote);
	close_section(draft);
}
