/* How many rows of a table are shown, and the line that counts the rest. */
#pragma once

#include "resolve/base/base.h"

struct row_count {
	size_t limit; /* 0 for none */
	size_t shown;
	size_t cut;
	size_t tiny;
};

/* Counts a row whose largest figure is this percentage, and tells whether to show it. */
static inline bool count_row(struct row_count *count, double share)
{
	bool is_tiny = share < 0.05;
	bool is_cut = !is_tiny && count->limit && count->shown == count->limit;

	count->tiny += is_tiny;
	count->cut += is_cut;
	count->shown += !is_tiny && !is_cut;
	return !is_tiny && !is_cut;
}

static inline void note_rows_left_out(const struct row_count *count, GString *out)
{
	if (count->cut)
		g_string_append_printf(out, "  and %zu more; a file or a pipe gets them\n",
				       count->cut);
	else if (count->tiny)
		g_string_append_printf(out, "  and %zu more, each under 0.05%%\n", count->tiny);
}
