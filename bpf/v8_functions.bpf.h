/* Reads which function a V8 object is: its script and its number there. Part of sampler.bpf.c. */
#pragma once

#define WORD 8ULL
#define HEAP_TAG 1
#define SMALL_INTEGER_VALUE 4 /* the offset of a word's upper half */
#define MAX_OBJECT_SIZE 128   /* of what is read of a function */
#define SEEN_BITS 14
#define GOLDEN_RATIO 0x9e3779b97f4a7c15 /* of 2^64, for hashing */

/* What it remembers holds for one sample only: the collector may run before the next. */
struct function_reader {
	struct v8_probe layout;
	__u64 pid;
	__u64 has_new_function;
	/* Neighbouring frames tend to share these. */
	__u64 function_map;
	__u64 script_map;
	__u64 script;
	__u64 script_id;
	__u64 object[MAX_OBJECT_SIZE / WORD];
};

/* A function that is not here has its name read at once, before it can die. */
__u32 seen_functions[1 << SEEN_BITS] = { 0 };

static __always_inline void start_reading_functions(struct function_reader *reader,
						    const struct v8_probe *layout)
{
	reader->layout = *layout;
	reader->pid = bpf_get_current_pid_tgid() >> 32;
	reader->function_map = reader->script_map = 0;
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
__noinline __u64 read_object(struct function_reader *reader, __u64 object, __u64 size)
{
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
	script = read_object(reader, script, WORD);
	if (script && reader->object[0] != reader->script_map) {
		__u64 type = type_of_object(reader);

		if (type == reader->layout.debug_info_type) {
			script = read_object(reader, read_field(script, DEBUG_INFO_SCRIPT, WORD),
					     WORD);
			type = type_of_object(reader);
		}
		if (!script || type != reader->layout.script_type)
			return 0;
		reader->script_map = reader->object[0];
	}
	return script ? read_field(script, SCRIPT_ID + SMALL_INTEGER_VALUE, sizeof(__u32)) : 0;
}

static __always_inline void note_if_new(struct function_reader *reader,
					const struct probed_frame *frame)
{
	/* User space knows a function by these, and reads it again once it has moved. */
	__u64 hash = ((frame->shared + reader->pid) * 0x9e3779b1 + frame->script_id) * 0x9e3779b1 +
		     frame->literal_id;
	__u32 *slot = &seen_functions[(hash * GOLDEN_RATIO) >> (64 - SEEN_BITS)];

	reader->has_new_function |= *slot ^ (__u32)hash;
	*slot = hash;
}

/* False if it is no function. A global function, which the verifier checks only once. */
__noinline int read_function(struct function_reader *reader, __u64 function,
			     struct probed_frame *frame)
{
	if (!reader || !frame)
		return false;

	const struct v8_probe *layout = &reader->layout;

	if (!read_object(reader, function, layout->function_shared + WORD) || !is_function(reader))
		return false;
	frame->shared = read_object(reader, field_at(reader, layout->function_shared),
				    layout->shared_literal_id + sizeof(__u32));
	if (!frame->shared)
		return false;

	__u64 script = field_at(reader, layout->shared_script);

	frame->literal_id = field_at(reader, layout->shared_literal_id);
	if (script != reader->script) {
		reader->script = script;
		reader->script_id = id_of_script(reader, script);
	}
	frame->script_id = reader->script_id;
	note_if_new(reader, frame);
	return true;
}
