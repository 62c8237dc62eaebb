/* Where one version of Ruby keeps what jitprof reads. Most fields are offsets in bytes. */
#pragma once

#include "resolve/base/base.h"
#include "user/runtime/ruby/constants.h"

#define RUBY_VERSIONS "3.1 to 3.4 and 4.0"
#define MAX_WAY_LENGTH 4

/* Each offset leads from a pointer to the next pointer. */
struct ruby_way {
	uint16_t length;
	uint16_t offsets[MAX_WAY_LENGTH];
};

struct ruby_layout {
	unsigned int series; /* 34 for 3.4 */
	unsigned int first_release;

	uint16_t context_thread;
	uint16_t frame_size;
	uint16_t frame_jit_return;
	bool pc_may_lag; /* simple instructions move it on only when they are done */

	/* These count from the location in an iseq's body. */
	uint16_t location_entries;
	uint16_t location_entry_count;
	uint16_t location_ranks;
	uint16_t entry_size;
	bool first_line_is_tagged;

	uint16_t last_operator_id;
	uint32_t array_length_mask;
	uint32_t
		string_length_mask; /* in the flags of an embedded string; or 0 if it has a field */
	uint16_t string_embedded;   /* only with that mask */

	/* Without class_attached, the way leads to the first instance variable, whichever it is. */
	uint32_t singleton_flag;
	struct ruby_way class_name;
	uint16_t class_attached;
	/* Which variable that is, is told by the word before it or else by the class's shape. */
	bool name_follows_key;
	uint16_t vm_shapes;
	uint16_t shape_size;
	uint16_t shape_name;
	uint16_t shape_variable_count;
	uint16_t shape_parent;

	uint16_t thread_context;
	uint16_t thread_ractor;
	uint16_t thread_queue_node;
	uint16_t thread_unblock; /* the last of a thread's fields */
	uint16_t ractor_lock;
	uint16_t lock_size;
};

/* Takes a version such as "3.4.8", and returns NULL for an unknown minor version. */
const struct ruby_layout *ruby_layout_find(const char *version);

/* The ranks are the last field that is read. */
static inline uint16_t location_size(const struct ruby_layout *layout)
{
	return layout->location_ranks + sizeof(uint64_t);
}
