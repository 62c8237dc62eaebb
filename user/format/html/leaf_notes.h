/* What the page must know of each sample to show what --own and the text view show. */
#pragma once

#include "user/format/format.h"
#include "user/profile/call_tree.h"

struct leaf_note {
	uint8_t marker; /* from 1; the frame that --own ends the stack with, such as [compiler] */
	bool is_idle;	/* its thread never ran */
};

struct leaf_notes {
	struct leaf_note *by_node;
	struct string_pool markers;
	bool is_own_only; /* --own was given, so no frame is left to hide */
};

/* In a comparison, no thread is set apart as idle. */
struct leaf_notes leaf_notes_of(const struct call_tree *tree, const struct profile *profile,
				const struct render_options *options);
void leaf_notes_clear(struct leaf_notes *notes);
