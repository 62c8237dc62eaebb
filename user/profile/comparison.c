#include "user/profile/comparison.h"

#include "user/profile/matching.h"

/* Gives a function of the earlier profile the name that it has in the later one. */
static void rename_function(struct function *function, const struct matching *matching,
			    GStringChunk *texts)
{
	const struct placed_function *placed =
		g_hash_table_lookup(matching->functions[BEFORE], function->name);
	const struct placed_function *namesake =
		g_hash_table_lookup(matching->functions[AFTER], function->name);

	if (placed->match) {
		function->name = placed->match->name;
	} else if (namesake && namesake->match) {
		g_autofree char *name = g_strconcat(function->name, " (before)", NULL);

		function->name = g_string_chunk_insert(texts, name);
	}
}

/* Shifts the lines of a function that moved as a whole, so that --split line matches them. */
static void move_lines(struct profile *renamed, const struct profile *after)
{
	g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);

	for (uint32_t i = 0; i < intern_table_count(&after->functions); i++) {
		const struct function *function = profile_function(after, i);

		g_hash_table_insert(by_name, (char *)function->name, (void *)function);
	}
	for (guint i = 0; i < renamed->lines->len; i++) {
		struct source_line *line = &g_array_index(renamed->lines, struct source_line, i);
		const struct function *was = profile_function(renamed, line->function);
		const struct function *is = g_hash_table_lookup(by_name, was->name);

		if (is && is->start_line && was->start_line && line->line >= was->start_line)
			line->line += (uint32_t)(is->start_line - was->start_line);
	}
}

struct call_tree comparison_of(const struct profile *before, const struct profile *after,
			       unsigned int split)
{
	struct matching matching = matching_of(before, after);
	g_autoptr(GStringChunk) texts = g_string_chunk_new(KIB);
	uint32_t count = intern_table_count(&before->functions);
	g_autofree struct function *functions =
		g_memdup2(before->functions.elements, count * sizeof(*functions));
	g_autoptr(GArray) lines = g_array_copy(before->lines);
	struct profile renamed = *before; /* shares all else with it, and is only read */

	renamed.functions.elements = (char *)functions;
	renamed.lines = lines;
	for (uint32_t i = 0; i < count; i++)
		rename_function(&functions[i], &matching, texts);
	matching_clear(&matching);
	if (split & SPLIT_LINE)
		move_lines(&renamed, after);
	return call_tree_of_both(&renamed, after, split);
}
