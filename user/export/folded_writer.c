#include <inttypes.h>

#include "user/export/folded.h"
#include "user/profile/call_tree.h"

static char *line_of(const struct call_tree *tree, uint32_t leaf)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	GString *line = g_string_new(NULL);

	for (uint32_t node = leaf; node != CALL_TREE_ROOT;
	     node = call_tree_node(tree, node)->caller)
		g_ptr_array_add(
			names,
			(char *)call_tree_label(tree, call_tree_node(tree, node)->label)->text);
	for (guint i = names->len; i-- > 0;) {
		size_t start = line->len;

		g_string_append(line, names->pdata[i]);
		g_strdelimit(line->str + start, ";", ':');
		g_string_append_c(line, i ? ';' : ' ');
	}
	g_string_append_printf(line, "%" PRIu64 "\n", call_tree_node(tree, leaf)->self);
	return g_string_free(line, FALSE);
}

static int compare_lines(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

void folded_write(const struct profile *profile, const struct render_options *options, GString *out)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new();
	struct call_tree tree = call_tree_of(profile, options->split);

	for (uint32_t node = 0; node < intern_table_count(&tree.nodes); node++) {
		if (call_tree_node(&tree, node)->self)
			g_ptr_array_add(lines, line_of(&tree, node));
	}
	call_tree_clear(&tree);
	g_ptr_array_sort(lines, compare_lines);
	for (guint i = 0; i < lines->len; i++) {
		g_autofree char *line = lines->pdata[i];

		g_string_append(out, line);
	}
}
