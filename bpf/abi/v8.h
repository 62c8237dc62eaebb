/* V8's probe. Its section is an array of v8_frame. */
#pragma once

#include <linux/types.h>

#define SCRIPT_ID 64
#define DEBUG_INFO_SCRIPT 24 /* it stands in for the script while a debugger is attached */
#define REGEXP_DATA 24	     /* in a JSRegExp */
#define MAP_WORDS_OFFSET 8   /* a byte: an instance's size, or 0 if that varies */
#define LENGTH_OFFSET 12     /* in a string, and as the upper half of an array's small integer */
#define ARRAY_HEADER_SIZE 16
#define FIRST_NONSTRING_TYPE 128
#define STRING_IS_ONE_BYTE 8 /* a bit of its type */

/* Types and offsets in V8's objects. */
struct v8_probe {
	__u16 map_type;
	__u16 first_function_type;
	__u16 last_function_type;
	__u16 script_type;
	__u16 debug_info_type;
	__u16 function_shared;
	__u16 shared_script;
	__u16 shared_literal_id;
	__u16 regexp_type; /* 0 if regular expressions are called with their data, which stays put
			    */
	__u16 allocator_buffer;	   /* where an allocator points to its start, top and limit */
	__u16 newest_large_object; /* in a space for those */
};

struct v8_frame {
	__u64 address;	 /* that the frame pointer had; they rise from one to the next */
	__u64 shared;	 /* the SharedFunctionInfo */
	__u32 script_id; /* 0 for a builtin */
	__u32 literal_id;
};

/*
 * A note that is not about a frame's function has one of these added to the frame's address.
 * For a regular expression, `shared` is its data. The C++ frame that the
 * deoptimiser's builtin calls has three notes, which tell of the frame that was taken off the
 * stack.
 */
#define V8_NOTE_CALLERS_FP 1 /* this and the next are in `shared` */
#define V8_NOTE_CALLERS_PC 2
#define V8_NOTE_DEOPTIMIZED 3
#define V8_NOTE_REGEXP 4

/* The class of an allocation. */
struct v8_class {
	__u64 map; /* 0 if it is not known */
	__u64 type;
};
