#include <stdlib.h>

#include "user/format/decimal.h"
#include "user/format/folded/folded.h"
#include "user/format/view_limits.h"
#include "user/profile/comparison.h"

#define LOOKAHEAD 8

/*
 * What follows a path in the output: a frame and its counts, or a frame and a semicolon, for all
 * the lines below it. Taking those of each path in order sorts the lines.
 */
struct branch {
	const char *text;
	size_t path_length;
	uint32_t node; /* whose callees follow, or CALL_TREE_ROOT at the end of a line */
};

struct writer {
	const struct call_tree *tree;
	struct family *families;
	struct text_span *frames; /* by label, each with its semicolon */
	GStringChunk *texts;
	GArray *branches; /* yet to be taken; the next one is last */
	GString *path;
	GString *text; /* room to work in */
};

static struct text_span frame_text(struct writer *writer, uint32_t label)
{
	g_string_assign(writer->text, call_tree_label(writer->tree, label)->text);
	g_strdelimit(writer->text->str, ";", ':');
	g_string_append_c(writer->text, ';');
	return (struct text_span){ .start = g_string_chunk_insert(writer->texts, writer->text->str),
				   .length = writer->text->len };
}

static struct text_span frame_at(const struct writer *writer, uint32_t node)
{
	return writer->frames[call_tree_node(writer->tree, node)->label];
}

/* Scales an earlier weight to the later total. A half goes to the even number. */
static uint64_t scaled_before(const struct call_tree *tree, uint32_t node)
{
	double exact = (double)tree->before.self[node] * (double)tree->weights.total /
		       (double)MAX(tree->before.total, 1);
	uint64_t whole = (uint64_t)exact;
	double rest = exact - (double)whole;

	return whole + (whole % 2 ? rest >= 0.5 : rest > 0.5);
}

static const char *line_end(struct writer *writer, uint32_t node)
{
	const struct call_tree *tree = writer->tree;
	struct text_span frame = frame_at(writer, node);
	GString *text = g_string_truncate(writer->text, 0);
	char counts[1 + 2 * MAX_DECIMAL_SIZE] = " ";
	char *end = counts + 1;

	if (tree->before.self)
		end = put_decimal(end, scaled_before(tree, node), ' ');
	end = put_decimal(end, tree->weights.self[node], '\n');
	g_string_append_len(text, frame.start, (gssize)frame.length - 1);
	g_string_append_len(text, counts, end - counts);
	return g_string_chunk_insert_len(writer->texts, text->str, (gssize)text->len);
}

static bool has_line(const struct call_tree *tree, uint32_t node)
{
	return tree->weights.self[node] || (tree->before.self && tree->before.self[node]);
}

static int compare_last_first(const void *left, const void *right)
{
	return strcmp(((const struct branch *)right)->text, ((const struct branch *)left)->text);
}

static void add_branches(struct writer *writer, uint32_t caller)
{
	guint earlier = writer->branches->len;
	struct branch branch = { .path_length = writer->path->len };

	for (uint32_t node = writer->families[caller].first_callee; node;
	     node = writer->families[node].next_sibling) {
		if (has_line(writer->tree, node)) {
			branch.text = line_end(writer, node);
			branch.node = CALL_TREE_ROOT;
			g_array_append_val(writer->branches, branch);
		}
		if (writer->families[node].first_callee) {
			branch.text = frame_at(writer, node).start;
			branch.node = node;
			g_array_append_val(writer->branches, branch);
		}
	}
	if (writer->branches->len > earlier + 1)
		qsort(&g_array_index(writer->branches, struct branch, earlier),
		      writer->branches->len - earlier, sizeof(branch), compare_last_first);
}

/* Most frames have one callee, and there is nothing to sort. Gives the last such callee. */
static uint32_t follow_chain(struct writer *writer, uint32_t node)
{
	uint32_t last = intern_table_count(&writer->tree->nodes) - 1;

	for (;;) {
		uint32_t callee = writer->families[node].first_callee;
		struct family family = writer->families[callee];

		if (family.next_sibling || !family.first_callee || has_line(writer->tree, callee))
			return node;

		struct text_span frame = frame_at(writer, callee);

		/* Callees mostly follow their callers. */
		__builtin_prefetch(frame_at(writer, MIN(callee + LOOKAHEAD, last)).start);
		g_string_append_len(writer->path, frame.start, (gssize)frame.length);
		node = callee;
	}
}

static void write_lines(const struct call_tree *tree, GString *out)
{
	struct writer writer = {
		.tree = tree,
		.families = call_tree_families(tree, tree->weights.self, tree->before.self),
		.frames = g_new0(struct text_span, intern_table_count(&tree->labels)),
		.texts = g_string_chunk_new(64 * KIB),
		.branches = g_array_new(FALSE, FALSE, sizeof(struct branch)),
		.path = g_string_new(NULL),
		.text = g_string_new(NULL)
	};

	for (uint32_t i = 0; i < intern_table_count(&tree->labels); i++)
		writer.frames[i] = frame_text(&writer, i);
	add_branches(&writer, CALL_TREE_ROOT);
	while (writer.branches->len) {
		guint last = writer.branches->len - 1;
		struct branch branch = g_array_index(writer.branches, struct branch, last);

		g_array_set_size(writer.branches, last);
		g_string_append(g_string_truncate(writer.path, branch.path_length), branch.text);
		if (branch.node == CALL_TREE_ROOT)
			g_string_append_len(out, writer.path->str, (gssize)writer.path->len);
		else
			add_branches(&writer, follow_chain(&writer, branch.node));
	}
	g_free(writer.families);
	g_free(writer.frames);
	g_string_chunk_free(writer.texts);
	g_array_unref(writer.branches);
	g_string_free(writer.path, TRUE);
	g_string_free(writer.text, TRUE);
}

void folded_write(const struct profile *profile, const struct render_options *options, GString *out)
{
	struct call_tree tree = call_tree_of(profile, options->split);

	write_lines(&tree, out);
	call_tree_clear(&tree);
}

void folded_write_diff(const struct profile *profile, const struct render_options *options,
		       GString *out)
{
	struct call_tree tree = comparison_of(options->before, profile, options->split);

	write_lines(&tree, out);
	call_tree_clear(&tree);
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
