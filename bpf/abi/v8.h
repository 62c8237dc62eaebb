/* V8's probe. Its section is an array of v8_frame. */
#pragma once

#include <linux/types.h>

#define SCRIPT_ID 64
#define DEBUG_INFO_SCRIPT 24 /* it stands in for the script while a debugger is attached */
#define FIRST_NONSTRING_TYPE 128
#define STRING_IS_ONE_BYTE 8 /* a bit of its type */

/* Types and offsets in V8's objects. */
struct v8_probe {
	__u32 map_type;
	__u32 first_function_type;
	__u32 last_function_type;
	__u32 script_type;
	__u32 debug_info_type;
	__u32 function_shared;
	__u32 shared_script;
	__u32 shared_literal_id;
};

struct v8_frame {
	__u64 address;	 /* that the frame pointer had; they rise from one to the next */
	__u64 shared;	 /* the SharedFunctionInfo */
	__u32 script_id; /* 0 for a builtin */
	__u32 literal_id;
};

/* The class of an allocation. */
struct v8_class {
	__u64 map; /* 0 if it is not known */
	__u64 type;
};
