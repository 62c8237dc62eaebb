/* What a runtime can have read at the instant of each sample. Shared with user/runtime. */
#pragma once

#include <linux/types.h>

enum probe_kind {
	PROBE_NONE,
	/* Native code has left a stack of the runtime's own behind: copy some of that as well. */
	PROBE_SECOND_STACK,
	/* Read one 32-bit word. */
	PROBE_WORD,
	/* Note the function of each JavaScript frame. */
	PROBE_V8_FRAMES,
};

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
};
