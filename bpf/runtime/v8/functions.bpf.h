/* Reads which function a V8 object is: its script and its number there. */
#pragma once

#include "bpf/abi/v8.h"
#include "bpf/core/target_memory.bpf.h"

#define HEAP_TAG 1
#define SMALL_INTEGER_VALUE 4 /* the offset of a word's upper half */
#define MAX_OBJECT_SIZE 128   /* of what is read of a function */
#define SEEN_BITS 14

/* What it remembers holds for one sample only: the collector may run before the next. */
struct function_reader {
	struct v8_probe layout;
	/* Neighbouring frames tend to share these. */
	__u64 function_map;
	__u64 script_map;
	__u64 script;
	__u64 script_id;
	__u64 object[MAX_OBJECT_SIZE / WORD];
};

/* A function that is not here has its name read at once, before it can die. */
__u32 seen_functions[1 << SEEN_BITS] = { 0 };

static __always_inline struct function_reader *function_reader_of(struct draft *draft)
{
	return LOOP_STATE(draft, struct function_reader);
}

static __always_inline bool may_be_object(__u64 word)
{
	return word % WORD == HEAP_TAG;
}

/* A failed read gives 0. */
static __always_inline __u64 read_field(struct draft *draft, struct task_struct *remote,
					__u64 object, __u64 offset, __u32 size)
{
	__u64 value = 0;

	read_target(draft, remote, &value, size, object - HEAP_TAG + offset);
	return value;
}

/*
 * Reads up to the end of a field, and gives the address, or 0. While the collector runs, an
 * object that it has moved has its new address in place of a map.
 */
static __always_inline __u64 read_object(struct draft *draft, struct task_struct *remote,
					 __u64 object, __u64 size)
{
	__u64 *words = function_reader_of(draft)->object;

	if (!may_be_object(object) ||
	    !READ_TARGET(draft, remote, words, size, MAX_OBJECT_SIZE, object - HEAP_TAG))
		return 0;

	__u64 map = words[0];

	if (map & HEAP_TAG)
		return object;
	READ_TARGET(draft, remote, words, size, MAX_OBJECT_SIZE, map);
	return words[0] & HEAP_TAG ? map + HEAP_TAG : 0;
}

static __always_inline __u64 field_at(const struct function_reader *reader, __u32 offset)
{
	return reader->object[offset / WORD % (MAX_OBJECT_SIZE / WORD)] >> offset % WORD * 8;
}

static __always_inline __u64 type_of_object(struct draft *draft, struct task_struct *remote)
{
	const struct function_reader *reader = function_reader_of(draft);

	return read_field(draft, remote, reader->object[0], reader->layout.map_type, sizeof(__u16));
}

static __always_inline bool is_function(struct draft *draft, struct task_struct *remote)
{
	struct function_reader *reader = function_reader_of(draft);

	if (reader->object[0] == reader->function_map)
		return true;

	__u64 type = type_of_object(draft, remote);

	if (type < reader->layout.first_function_type || type > reader->layout.last_function_type)
		return false;
	reader->function_map = reader->object[0];
	return true;
}

/* 0 unless it is a script. */
static __always_inline __u32 id_of_script(struct draft *draft, struct task_struct *remote,
					  __u64 script)
{
	struct function_reader *reader = function_reader_of(draft);

	script = read_object(draft, remote, script, WORD);
	if (!script)
		return 0;
	if (reader->object[0] != reader->script_map) {
		__u64 type = type_of_object(draft, remote);

		if (type == reader->layout.debug_info_type) {
			script = read_field(draft, remote, script, DEBUG_INFO_SCRIPT, WORD);
			script = read_object(draft, remote, script, WORD);
			type = type_of_object(draft, remote);
		}
		if (!script || type != reader->layout.script_type)
			return 0;
		reader->script_map = reader->object[0];
	}
	return read_field(draft, remote, script, SCRIPT_ID + SMALL_INTEGER_VALUE, sizeof(__u32));
}

static __always_inline void note_if_new(struct draft *draft, const struct v8_frame *frame)
{
	/* User space knows a function by these, and reads it again once it has moved. */
	__u64 hash = ((frame->shared + draft->record.process.pid) * 0x9e3779b1 + frame->script_id) *
			     0x9e3779b1 +
		     frame->literal_id;
	__u32 *slot = &seen_functions[(hash * GOLDEN_RATIO) >> (64 - SEEN_BITS)];

	draft->is_urgent |= *slot ^ (__u32)hash;
	*slot = hash;
}

/* False if it is no function. */
static __always_inline bool read_function(struct draft *draft, struct task_struct *remote,
					  __u64 function, struct v8_frame *frame)
{
	struct function_reader *reader = function_reader_of(draft);
	const struct v8_probe *layout = &reader->layout;

	if (!read_object(draft, remote, function, layout->function_shared + WORD) ||
	    !is_function(draft, remote))
		return false;
	frame->shared = read_object(draft, remote, field_at(reader, layout->function_shared),
				    layout->shared_literal_id + sizeof(__u32));
	if (!frame->shared)
		return false;

	__u64 script = field_at(reader, layout->shared_script);

	frame->literal_id = field_at(reader, layout->shared_literal_id);
	if (script != reader->script) {
		reader->script = script;
		reader->script_id = id_of_script(draft, remote, script);
	}
	frame->script_id = reader->script_id;
	note_if_new(draft, frame);
	return true;
}
