#include "user/runtime/php/loops.h"

static struct php_loop *loop_at(const GArray *loops, guint index)
{
	return &g_array_index(loops, struct php_loop, index);
}

/*
 * Matches the loops whose register leads to a frame, and returns the number of groups. A loop that
 * is just starting still has its caller's value, so the outer of two loops wins.
 */
static guint match_by_register(GArray *loops, const GArray *frames, bool are_whole)
{
	g_autoptr(GHashTable) groups = g_hash_table_new(NULL, NULL);
	guint count = 0;
	guint outer = NO_GROUP;

	for (guint i = 0; i < frames->len; i++) {
		const struct php_frame *frame = &g_array_index(frames, struct php_frame, i);

		if (!frame->is_builtin)
			g_hash_table_insert(groups, GSIZE_TO_POINTER(frame->address),
					    GUINT_TO_POINTER(count + 1));
		count += frame->ends_group || (!are_whole && i + 1 == frames->len);
	}
	for (guint i = loops->len; i-- > 0;) {
		struct php_loop *loop = loop_at(loops, i);
		guint found = GPOINTER_TO_UINT(
			g_hash_table_lookup(groups, GSIZE_TO_POINTER(loop->frame)));

		loop->group = found && found - 1 < outer ? found - 1 : NO_GROUP;
		outer = MIN(outer, loop->group);
	}
	return count;
}

void php_match_loops(GArray *loops, const GArray *frames, bool are_whole)
{
	guint group_count = match_by_register(loops, frames, are_whole);
	guint first_loop = 0;
	guint first_group = 0;

	/* Those between two matches are counted from the outer one. */
	for (guint end = 0; end <= loops->len; end++) {
		bool is_last = end == loops->len;
		guint group = is_last ? group_count : loop_at(loops, end)->group;

		if (group == NO_GROUP)
			continue;

		guint pairs = MIN(end - first_loop, group - MIN(group, first_group));

		for (guint i = 0; i < pairs; i++) {
			if (is_last && !are_whole)
				loop_at(loops, first_loop + i)->group = first_group + i;
			else
				loop_at(loops, end - 1 - i)->group = group - 1 - i;
		}
		first_loop = end + 1;
		first_group = group + 1;
	}
}
