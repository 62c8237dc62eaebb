#include "user/format/text/functions.h"

#include "user/format/text/charging.h"
#include "user/format/text/rows.h"
#include "user/profile/engine_entries.h"
#include "user/profile/function_totals.h"
#include "user/profile/heap_values.h"
#include "user/profile/summary.h"
#include "user/profile/thread_states.h"

#define MAX_PARTS 8

struct tables {
	const struct call_tree *tree;
	struct charging charging;
	GArray *own; /* of function_total, as is the other */
	GArray *engine;
	const char *engine_name;
	GString *out;
};

struct part {
	uint64_t weight;
	const char *name;
};

struct idle_row {
	uint64_t count;
	const char *function;
	const char *thread; /* the first */
};

static GArray *totals_of(const struct call_tree *tree, const struct node_weights *weights,
			 unsigned int split)
{
	return split & SPLITS_OF_OWNERS ? function_totals_by_owner(tree, weights)
					: function_totals_of(tree, weights);
}

static GArray *rows_among(const struct call_tree *tree, const GArray *all, bool is_own)
{
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct function_total));

	for (guint i = 0; i < all->len; i++) {
		const struct function_total *row = &g_array_index(all, struct function_total, i);

		if (is_among_own(call_tree_label(tree, row->label)) == is_own)
			g_array_append_val(rows, *row);
	}
	return rows;
}

/* A lock's function gives its waits to its caller, but they are still a part of its total. */
static void take_totals(GArray *charged, const GArray *plain)
{
	struct intern_table places;

	intern_table_init(&places, sizeof(uint32_t[2]), sizeof(uint32_t[2]));
	for (guint i = 0; i < charged->len; i++) {
		const struct function_total *row =
			&g_array_index(charged, struct function_total, i);

		intern_table_add(&places, (uint32_t[]){ row->label, row->owner });
	}
	for (guint i = 0; i < plain->len; i++) {
		struct function_total row = g_array_index(plain, struct function_total, i);
		uint32_t place = intern_table_add(&places, (uint32_t[]){ row.label, row.owner });

		row.self = 0;
		if (place == charged->len)
			g_array_append_val(charged, row);
		g_array_index(charged, struct function_total, place).total = row.total;
	}
	intern_table_clear(&places);
	g_array_sort(charged, compare_heaviest_function_first);
}

static void make_rows(struct tables *tables, unsigned int split)
{
	const struct call_tree *tree = tables->tree;
	g_autoptr(GArray) plain = totals_of(tree, &tables->charging.plain, split);

	tables->engine = rows_among(tree, plain, false);
	tables->own = rows_among(tree, plain, true);
	if (!tables->charging.moved)
		return;

	g_autoptr(GArray) charged = totals_of(tree, &tables->charging.charged, split);
	g_autoptr(GArray) plain_own = tables->own;

	tables->own = rows_among(tree, charged, true);
	take_totals(tables->own, plain_own);
}

static double share_of(const struct tables *tables, uint64_t weight)
{
	return percent(weight, tables->charging.plain.total);
}

static size_t rows_with_share(const struct tables *tables, const GArray *rows)
{
	struct row_count count = { 0 };

	for (guint i = 0; i < rows->len; i++)
		count_row(&count,
			  share_of(tables, g_array_index(rows, struct function_total, i).total));
	return count.shown;
}

static void write_table(const struct tables *tables, const GArray *rows, size_t limit)
{
	struct row_count count = { .limit = limit };
	GString *out = tables->out;

	g_string_append_printf(out, "%7s %7s  %s\n", "Self", "Total", "Function");
	for (guint i = 0; i < rows->len; i++) {
		const struct function_total *row = &g_array_index(rows, struct function_total, i);

		if (!count_row(&count, share_of(tables, row->total)))
			continue;
		g_string_append_printf(out, "%6.1f%% %6.1f%%  %s", share_of(tables, row->self),
				       share_of(tables, row->total),
				       call_tree_label(tables->tree, row->label)->text);
		if (row->owner)
			g_string_append_printf(out, "  in %s",
					       call_tree_label(tables->tree, row->owner)->text);
		g_string_append_c(out, '\n');
	}
	note_rows_left_out(&count, out);
}

/* Gives the number of the part with that name, which is static, and adds it if it is new. */
static uint8_t part_named(struct part *parts, const char *name)
{
	uint8_t i = 0;

	while (i < MAX_PARTS - 1 && parts[i].name && parts[i].name != name)
		i++;
	parts[i].name = name;
	return i;
}

enum {
	PART_OWN,
	PART_KERNEL,
	PART_ENGINE,
};

static uint8_t part_of_label(const struct call_label *label, struct part *parts)
{
	if (label->is_own)
		return PART_OWN;
	if (label->kind == MODULE_KERNEL)
		return PART_KERNEL;

	const char *entered = engine_part_entered_by(label->text);

	return entered ? part_named(parts, entered) : PART_ENGINE;
}

/* Engine code belongs to the outermost known part that was entered since the last own frame. */
static void weigh_parts(const struct tables *tables, struct part *parts)
{
	const struct call_tree *tree = tables->tree;
	g_autofree uint8_t *of_labels = g_new0(uint8_t, intern_table_count(&tree->labels));
	g_autofree uint8_t *of_nodes = g_new0(uint8_t, intern_table_count(&tree->nodes));

	for (uint32_t i = 0; i < intern_table_count(&tree->labels); i++)
		of_labels[i] = part_of_label(call_tree_label(tree, i), parts);
	for (uint32_t i = CALL_TREE_ROOT + 1; i < intern_table_count(&tree->nodes); i++) {
		const struct call_node *node = call_tree_node(tree, i);

		of_nodes[i] = of_labels[node->label];
		if (of_nodes[i] >= PART_ENGINE && of_nodes[node->caller] > PART_ENGINE)
			of_nodes[i] = of_nodes[node->caller];
		parts[of_nodes[i]].weight += tables->charging.plain.self[i];
	}
}

static void write_parts(const struct tables *tables)
{
	struct part parts[MAX_PARTS] = { [PART_OWN].name = "own code",
					 [PART_KERNEL].name = "kernel",
					 [PART_ENGINE].name = tables->engine_name };
	struct row_count count = { 0 };

	weigh_parts(tables, parts);
	qsort(parts + 1, MAX_PARTS - 1, sizeof(*parts), compare_leading_u64_falling);
	g_string_append(tables->out, "Where it ran:");
	for (size_t i = 0; i < MAX_PARTS; i++) {
		double share = share_of(tables, parts[i].weight);

		if (!count_row(&count, share))
			continue;

		const char *name = parts[i].name + (*parts[i].name == '[');

		g_string_append_printf(tables->out, "%s %.1f%% %.*s", count.shown > 1 ? "," : "",
				       share, (int)strcspn(name, "]"), name);
	}
	g_string_append(tables->out, "\n\n");
}

static const char *name_of_engine(const struct profile *profile)
{
	for (uint32_t i = 0; i < intern_table_count(&profile->modules); i++) {
		if (profile_module(profile, i)->kind == MODULE_JIT)
			return "engine";
	}
	return "runtime";
}

/* On a terminal, the engine's functions get a third of the rows, or what the others leave. */
static void write_both(const struct tables *tables, const struct profile *profile, size_t max_rows)
{
	size_t engine_rows = MIN(rows_with_share(tables, tables->engine), max_rows / 3);
	size_t own_rows = MIN(rows_with_share(tables, tables->own), max_rows - engine_rows);
	bool has_classes = is_heap_value(profile->value_type) && tables->charging.moved;
	GString *out = tables->out;

	g_string_append(out, "Own functions");
	if (tables->charging.moved && profile_has_states(profile))
		g_string_append(out, "; Self includes their waits");
	else if (tables->charging.moved && !has_classes)
		g_string_append(out, "; Self includes what the engine and kernel did for them");
	g_string_append_c(out, '\n');
	write_table(tables, tables->own, own_rows);
	if (has_classes)
		g_string_append_printf(out, "\nThe same %s by class, and the engine's functions\n",
				       strcmp(profile->value_unit, "bytes") ? "objects" : "bytes");
	else
		g_string_append_printf(out, "\nFunctions of the %s and kernel",
				       tables->engine_name);
	if (!has_classes && tables->charging.moved)
		g_string_append_printf(out, "; %.1f%% of all is counted above too",
				       share_of(tables, tables->charging.moved));
	g_string_append(out, has_classes ? "" : "\n");
	write_table(tables, tables->engine, max_rows ? MAX(max_rows - own_rows, 1) : 0);
}

static GArray *idle_rows_of(const struct tables *tables)
{
	const GArray *idle = tables->charging.idle;
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct idle_row));
	g_autofree uint32_t *places = g_new0(uint32_t, intern_table_count(&tables->tree->labels));

	for (guint i = 0; i < idle->len; i++) {
		const struct idle_thread *one = &g_array_index(idle, struct idle_thread, i);
		uint32_t label = call_tree_node(tables->tree, one->node)->label;
		struct idle_row row = { .function = call_tree_label(tables->tree, label)->text,
					.thread = one->thread->name };

		if (!places[label])
			places[label] = g_array_append_val(rows, row)->len;
		g_array_index(rows, struct idle_row, places[label] - 1).count++;
	}
	g_array_sort(rows, compare_leading_u64_falling);
	return rows;
}

static void write_idle_threads(const struct tables *tables, size_t limit)
{
	g_autoptr(GArray) rows = idle_rows_of(tables);
	struct row_count count = { .limit = limit };

	g_string_append_printf(tables->out, "\nThreads that never ran\n%7s  %s\n", "Threads",
			       "Waiting in");
	for (guint i = 0; i < rows->len && count_row(&count, 100); i++) {
		const struct idle_row *row = &g_array_index(rows, struct idle_row, i);
		g_autofree char *thread = printable(row->thread);

		g_string_append_printf(tables->out, "%7u  %s  (%s%s)\n", (unsigned int)row->count,
				       row->function, thread, row->count > 1 ? ", ..." : "");
	}
	count.cut = rows->len - count.shown;
	note_rows_left_out(&count, tables->out);
}

static bool is_of_running_code(const struct profile *profile)
{
	return (profile->is_thread_time || !strcmp(profile->value_type, UNTYPED_SAMPLES)) &&
	       !profile_has_states(profile);
}

void write_functions(const struct profile *profile, const struct call_tree *tree,
		     const struct render_options *options, GString *out)
{
	struct tables tables = { .tree = tree,
				 .charging = charging_of(profile, tree),
				 .engine_name = name_of_engine(profile),
				 .out = out };
	guint idle_count = tables.charging.idle->len;

	make_rows(&tables, options->split);
	if (idle_count)
		g_string_append_printf(
			out,
			"The shares below leave out %u thread%s that never ran, with %.1f%% of that time.\n\n",
			idle_count, idle_count > 1 ? "s" : "",
			100 - percent(tables.charging.plain.total, tree->weights.total));
	if (!tables.own->len || !tables.engine->len || options->is_own_only) {
		g_array_append_vals(tables.own, tables.engine->data, tables.engine->len);
		g_array_sort(tables.own, compare_heaviest_function_first);
		write_table(&tables, tables.own, options->max_rows);
	} else {
		if (is_of_running_code(profile))
			write_parts(&tables);
		write_both(&tables, profile, options->max_rows);
	}
	if (idle_count)
		write_idle_threads(&tables, options->max_rows / 3);
	g_array_unref(tables.own);
	g_array_unref(tables.engine);
	charging_clear(&tables.charging);
}
