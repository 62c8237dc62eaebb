/* Reads which function a V8 object is: its script and its number there. Part of sampler.bpf.c. */
#pragma once

#define WORD 8ULL
#define HEAP_TAG 1
#define SMALL_INTEGER_VALUE 4 /* the offset of a word's upper half */
#define MAX_OBJECT_SIZE 128   /* of what is read of a function */
#define SEEN_BITS 14
#define GOLDEN_RATIO 0x9e3779b97f4a7c15 /* of 2^64, for hashing */
#define KNOWN_FRAMES 512
#define MIN_FRAME_SIZE 32
/*
 * Samples that are closer together use what the one before has read. To mislead them, a full
 * collection and a compilation must both fit in the gap, and reuse the frame's every address.
 */
#define MAX_SAMPLE_GAP 1200000
/* Then all is read again, since user space needs addresses that the collector may have changed. */
#define MAX_SAMPLES_IN_RUN 64

/* What a frame ran in one sample. Each read that this saves is a cache miss in the target. */
struct known_frame {
	__u64 sample_number;
	__u64 function;
	__u64 code_mark;
	__u64 shared; /* 0 if it is no function */
	__u32 script_id;
	__u32 literal_id;
};

struct function_reader {
	struct v8_probe layout;
	__u64 thread;
	__u64 sampled_at;
	__u64 sample_number;
	__u64 has_new_function;
	/* Neighbouring frames tend to share these. */
	__u64 function_map;
	__u64 script_map;
	__u64 script;
	__u64 script_id;
	__u64 object[MAX_OBJECT_SIZE / WORD];
	struct known_frame known[KNOWN_FRAMES]; /* by their place on the stack */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct function_reader);
} function_readers SEC(".maps");

/* A function that is not here has its name read at once, before it can die. */
__u32 seen_functions[1 << SEEN_BITS] = { 0 };

static __always_inline struct function_reader *current_function_reader(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&function_readers, &zero);
}

static __always_inline void start_reading_functions(struct function_reader *reader,
						    const struct v8_probe *layout, __u64 time)
{
	__u64 thread = bpf_get_current_pid_tgid();

	if (thread != reader->thread || time - reader->sampled_at > MAX_SAMPLE_GAP ||
	    reader->sample_number % MAX_SAMPLES_IN_RUN == 0) {
		/* The number that is skipped leaves no known frame valid. */
		reader->sample_number++;
		reader->function_map = reader->script_map = 0;
	}
	reader->layout = *layout;
	reader->thread = thread;
	reader->sampled_at = time;
	reader->sample_number++;
	reader->has_new_function = reader->script = reader->script_id = 0;
}

/* A failed read gives 0. */
static __always_inline __u64 read_field(__u64 object, __u64 offset, __u32 size)
{
	__u64 value = 0;

	bpf_probe_read_user(&value, size, (const void *)(object - HEAP_TAG + offset));
	return value;
}

static __always_inline bool may_be_object(__u64 word)
{
	return word % WORD == HEAP_TAG;
}

/*
 * Reads up to the end of a field, and gives the address, or 0. While the collector runs, an
 * object that it has moved has its new address in place of a map.
 */
__noinline __u64 read_object(__u64 object, __u64 size)
{
	struct function_reader *reader = current_function_reader();

	if (!reader || !may_be_object(object) || size > sizeof(reader->object) ||
	    bpf_probe_read_user(reader->object, size, (const void *)(object - HEAP_TAG)))
		return 0;

	__u64 map = reader->object[0];

	if (map & HEAP_TAG)
		return object;
	/* A failed read gives zeroes. */
	bpf_probe_read_user(reader->object, size, (const void *)map);
	return reader->object[0] & HEAP_TAG ? map + HEAP_TAG : 0;
}

static __always_inline __u64 field_at(const struct function_reader *reader, __u32 offset)
{
	return reader->object[offset / WORD % (MAX_OBJECT_SIZE / WORD)] >> offset % WORD * 8;
}

static __always_inline __u64 type_of_object(const struct function_reader *reader)
{
	return read_field(reader->object[0], reader->layout.map_type, sizeof(__u16));
}

static __always_inline bool is_function(struct function_reader *reader)
{
	if (reader->object[0] == reader->function_map)
		return true;

	__u64 type = type_of_object(reader);

	if (type < reader->layout.first_function_type || type > reader->layout.last_function_type)
		return false;
	reader->function_map = reader->object[0];
	return true;
}

/* 0 unless it is a script. */
static __always_inline __u32 id_of_script(struct function_reader *reader, __u64 script)
{
	script = read_object(script, WORD);
	if (script && reader->object[0] != reader->script_map) {
		__u64 type = type_of_object(reader);

		if (type == reader->layout.debug_info_type) {
			script = read_object(read_field(script, DEBUG_INFO_SCRIPT, WORD), WORD);
			type = type_of_object(reader);
		}
		if (!script || type != reader->layout.script_type)
			return 0;
		reader->script_map = reader->object[0];
	}
	return script ? read_field(script, SCRIPT_ID + SMALL_INTEGER_VALUE, sizeof(__u32)) : 0;
}

static __always_inline void note_if_new(struct function_reader *reader,
					const struct known_frame *frame)
{
	__u64 hash =
		(reader->thread * 0x9e3779b1 + frame->script_id) * 0x9e3779b1 + frame->literal_id;
	__u32 *slot = &seen_functions[(hash * GOLDEN_RATIO) >> (64 - SEEN_BITS)];

	reader->has_new_function |= *slot ^ (__u32)hash;
	*slot = hash;
}

/* Reads the frame's function. A global function, which the verifier checks only once. */
__noinline int read_function(struct known_frame *frame)
{
	struct function_reader *reader = current_function_reader();

	if (!reader || !frame)
		return 0;

	const struct v8_probe *layout = &reader->layout;
	bool is_read = read_object(frame->function, layout->function_shared + WORD);
	__u64 shared = field_at(reader, layout->function_shared);

	if (is_read && frame->script_id && shared == frame->shared)
		return 0;
	frame->script_id = 0;
	frame->shared = is_read && is_function(reader)
				? read_object(shared, layout->shared_literal_id + sizeof(__u32))
				: 0;
	if (!frame->shared)
		return 0;

	__u64 script = field_at(reader, layout->shared_script);

	frame->literal_id = field_at(reader, layout->shared_literal_id);
	if (script != reader->script) {
		reader->script = script;
		reader->script_id = id_of_script(reader, script);
	}
	frame->script_id = reader->script_id;
	note_if_new(reader, frame);
	return 0;
}

/*
 * A function's address alone proves nothing, as young objects take each other's places within a
 * millisecond. `code_mark` differs for other code, and is 0 where the stack does not show which.
 */
static __always_inline const struct known_frame *
identify_function(struct function_reader *reader, __u64 function, __u64 address, __u64 code_mark)
{
	struct known_frame *frame = &reader->known[address / MIN_FRAME_SIZE % KNOWN_FRAMES];

	if (frame->sample_number + 1 != reader->sample_number || frame->function != function)
		*frame = (struct known_frame){ .function = function };
	if (!code_mark || code_mark != frame->code_mark || !frame->script_id)
		read_function(frame);
	frame->sample_number = reader->sample_number;
	frame->code_mark = code_mark;
	return frame;
}
