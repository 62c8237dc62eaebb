/* What a runtime can have read at the instant of each sample. Shared with user/runtime. */
#pragma once

#include <linux/types.h>

#include "bpf/go_probe.h"

enum probe_kind {
	PROBE_NONE,
	/* Native code has left a stack of the runtime's own behind: copy some of that as well. */
	PROBE_SECOND_STACK,
	/* Read one 32-bit word. */
	PROBE_WORD,
	/* Note the function of each JavaScript frame. */
	PROBE_V8_FRAMES,
	/* Copy both the goroutine's stack and the system stack. */
	PROBE_GO_STACKS,
};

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

/* Where a Klass has its name. */
struct hotspot_probe {
	__u32 class_name;
	__u32 symbol_length;
	__u32 symbol_text;
	__u32 padding; /* spelt out, as settings are compared byte by byte */
};

/* A function of a runtime's that tells of allocations, by what its arguments are. */
enum hook_kind {
	HOOK_NEW_TLAB,	    /* class, object, the buffer's size, the object's size */
	HOOK_OUTSIDE_TLAB,  /* class, object, size */
	HOOK_V8_REFILL,	    /* allocator, size, alignment, origin */
	HOOK_V8_OLD_REFILL, /* allocator, size, origin */
	HOOK_V8_LARGE_PAGE, /* this, space, size */
	HOOK_V8_COLLECTION,
};

struct v8_class {
	__u64 map; /* 0 if it is not known */
	__u64 type;
};

struct probed_frame {
	__u64 address;	 /* that rbp pointed to; they rise from one to the next */
	__u64 shared;	 /* the SharedFunctionInfo */
	__u32 script_id; /* 0 for a builtin */
	__u32 literal_id;
};

struct runtime_probe {
	__u64 kind;
	/* All of the generated code is within these. */
	__u64 code_start;
	__u64 code_end;
	__u64 word_address;
	struct v8_probe v8;
	struct hotspot_probe hotspot;
	struct go_probe go;
};
