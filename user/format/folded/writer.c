#include <inttypes.h>

#include "user/format/folded/folded.h"
#include "user/format/view_limits.h"
#include "user/profile/comparison.h"

static char *line_of(const struct call_tree *tree, const struct call_tree *before, uint32_t leaf)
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
	if (before)
		g_string_append_printf(
			line, "%.0f ",
			(double)call_tree_node(before, leaf)->self *
				(double)call_tree_node(tree, CALL_TREE_ROOT)->total /
				(double)MAX(call_tree_node(before, CALL_TREE_ROOT)->total, 1));
	g_string_append_printf(line, "%" PRIu64 "\n", call_tree_node(tree, leaf)->self);
	return g_string_free(line, FALSE);
}

static int compare_lines(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

static void write_lines(const struct call_tree *tree, const struct call_tree *before, GString *out)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new();

	for (uint32_t node = 0; node < intern_table_count(&tree->nodes); node++) {
		if (call_tree_node(tree, node)->self ||
		    (before && call_tree_node(before, node)->self))
			g_ptr_array_add(lines, line_of(tree, before, node));
	}
	g_ptr_array_sort(lines, compare_lines);
	for (guint i = 0; i < lines->len; i++) {
		g_autofree char *line = lines->pdata[i];

		g_string_append(out, line);
	}
}

void folded_write(const struct profile *profile, const struct render_options *options, GString *out)
{
	struct call_tree tree = call_tree_of(profile, options->split);

	write_lines(&tree, NULL, out);
	call_tree_clear(&tree);
}

void folded_write_diff(const struct profile *profile, const struct render_options *options,
		       GString *out)
{
	struct comparison comparison = comparison_of(options->before, profile, options->split);

	write_lines(&comparison.after, &comparison.before, out);
	comparison_clear(&comparison);
}

const struct format folded_format = {
	.name = "folded",
	.extensions = { ".folded" },
	.uses = FORMAT_USES_SPLIT | FORMAT_USES_OWNERS_IN_DIFF,
	.omits_unit = true,
	.write = folded_write,
	.write_diff = folded_write_diff,
	.check_size = check_folded_size,
	.reader = &folded_reader,
};
