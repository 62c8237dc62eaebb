#include "user/format/text/text.h"

#include <inttypes.h>

#include "user/format/text/callers.h"
#include "user/format/text/diff.h"
#include "user/format/text/functions.h"
#include "user/format/text/rows.h"
#include "user/profile/heap_summary.h"
#include "user/profile/labels.h"
#include "user/profile/summary.h"
#include "user/profile/thread_states.h"
#include "user/profile/weights.h"

struct owner_row {
	uint64_t weight;
	const char *name;
};

static size_t rows_to_show(const GArray *rows, size_t max_rows)
{
	return max_rows ? MIN(rows->len, max_rows) : rows->len;
}

static void note_rest(GString *out, const GArray *rows, size_t shown)
{
	note_rows_left_out(&(struct row_count){ .cut = rows->len - shown }, out);
}

static void write_processes(const struct profile *profile, size_t max_rows, GString *out)
{
	struct summary summary = summary_of(profile);
	size_t shown = rows_to_show(summary.processes, max_rows / 3);

	g_string_append_printf(out, "%7s %7s %7s %8s  %-12s %s\n", profile->share_heading, "Whole",
			       "Named", "PID", "Runtime", "Process");
	for (size_t i = 0; i < shown; i++) {
		const struct process_summary *row =
			&g_array_index(summary.processes, struct process_summary, i);
		const struct tally *tally = &row->tally;
		g_autofree char *name = printable(row->thread->process);
		g_autofree char *runtime =
			printable(*row->thread->runtime ? row->thread->runtime : "-");
		g_autofree char *place = thread_container_name(row->thread);
		g_autofree char *container = printable(place ?: "");

		g_string_append_printf(out, "%6.1f%% %6.1f%% %6.1f%% %8u  %-12s %s",
				       percent(tally->value, summary.total.value),
				       percent_good(tally->truncated, tally->samples),
				       percent_good(tally->unnamed, tally->samples),
				       row->thread->pid, runtime, name);
		if (*container)
			g_string_append_printf(out, " (container %s)", container);
		g_string_append_c(out, '\n');
	}
	note_rest(out, summary.processes, shown);
	summary_clear(&summary);
}

static const char *owners_heading(unsigned int split)
{
	if (split & SPLIT_THREAD)
		return "Thread";
	if (split & SPLIT_SERVICE)
		return "Service";
	return split & SPLIT_CONTAINER ? "Container" : "Process";
}

static void write_owners(const struct call_tree *tree, const struct render_options *options,
			 GString *out)
{
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct owner_row));
	g_autofree uint32_t *rows_of_nodes = g_new(uint32_t, intern_table_count(&tree->nodes));
	uint64_t all = tree->weights.total;

	for (uint32_t i = CALL_TREE_ROOT + 1; i < intern_table_count(&tree->nodes); i++) {
		const struct call_node *node = call_tree_node(tree, i);
		struct owner_row row = { .name = call_tree_label(tree, node->label)->text };

		if (node->caller == CALL_TREE_ROOT) {
			rows_of_nodes[i] = rows->len;
			g_array_append_val(rows, row);
		} else {
			rows_of_nodes[i] = rows_of_nodes[node->caller];
		}
		g_array_index(rows, struct owner_row, rows_of_nodes[i]).weight +=
			tree->weights.self[i];
	}
	g_array_sort(rows, compare_leading_u64_falling);

	size_t shown = rows_to_show(rows, options->max_rows / 3);

	g_string_append_printf(out, "%7s  %s\n", "Share", owners_heading(options->split));
	for (size_t i = 0; i < shown; i++) {
		const struct owner_row *row = &g_array_index(rows, struct owner_row, i);

		g_string_append_printf(out, "%6.1f%%  %s\n", percent(row->weight, all), row->name);
	}
	note_rest(out, rows, shown);
	g_string_append_c(out, '\n');
}

/* Says what the shares add up to, where that is not plain CPU time. */
static void write_totals(const struct profile *profile, GString *out)
{
	uint64_t by_state[STATE_COUNT + 1] = { 0 };
	uint64_t all = profile->sums.value;

	for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
		const struct sample *sample = profile_sample(profile, i);

		by_state[state_of_thread(profile_thread(profile, sample->thread))] += sample->value;
	}
	if (profile->sums.objects) {
		g_autofree char *size = size_text(all);

		g_string_append_printf(out, "Allocated: about %s in %" PRIu64 " objects\n\n", size,
				       profile->sums.objects);
		return;
	}
	if (by_state[STATE_COUNT] == all || strcmp(profile->value_unit, "nanoseconds") != 0) {
		write_total_weight(profile, out);
		return;
	}
	g_string_append_printf(out, "Threads' time: %.1f s", (double)all / SECOND);
	for (unsigned int i = 0; i < STATE_COUNT; i++)
		g_string_append_printf(out, ", %.1f%% %s", percent(by_state[i], all),
				       state_names[i]);
	g_string_append(out, "\n\n");
}

static bool is_in_kernel(const struct call_label *label)
{
	return !label->is_process && label->kind == MODULE_KERNEL;
}

/* A name such as memcpy has a row for the kernel and one for a library. */
static void mark_namesakes_in_kernel(struct call_tree *tree)
{
	g_autoptr(GHashTable) others = g_hash_table_new(NULL, NULL);

	for (uint32_t i = 0; i < intern_table_count(&tree->labels); i++) {
		const struct call_label *label = call_tree_label(tree, i);

		if (!label->is_process && !is_in_kernel(label))
			g_hash_table_add(others, (char *)label->text);
	}
	for (uint32_t i = 0; i < intern_table_count(&tree->labels); i++) {
		struct call_label *label = intern_table_at(&tree->labels, i);

		if (!is_in_kernel(label) || !g_hash_table_contains(others, label->text))
			continue;

		g_autofree char *text = g_strconcat(label->text, " [kernel]", NULL);

		label->function = label->text;
		label->text = string_pool_add(&tree->texts, text);
	}
}

/* Kernel functions and instructions differ by processor. The usual one goes without saying. */
static void write_processors(uint32_t processors, GString *out)
{
	const char *separator = "Recorded on ";

	if (processors <= 1U << PROCESSOR_X86_64)
		return;
	for (enum processor processor = 0; processor < PROCESSOR_COUNT; processor++) {
		if (!(processors >> processor & 1))
			continue;
		g_string_append_printf(out, "%s%s", separator, processor_name(processor));
		separator = " and ";
	}
	g_string_append(out, ".\n\n");
}

void text_view(const struct profile *profile, const struct render_options *options, GString *out)
{
	if (options->narrowing_note)
		g_string_append_printf(out, "%s\n\n", options->narrowing_note);

	g_autofree char *heap = options->heap ? heap_summary(options->heap) : NULL;

	if (!profile_sample_count(profile)) {
		g_string_append_printf(out, "%s\n", heap ?: "No samples.");
		return;
	}

	struct call_tree tree = call_tree_of(profile, options->split | SPLIT_INLINED | SPLIT_OWN);

	mark_namesakes_in_kernel(&tree);
	write_processors(profile->processors, out);
	write_processes(profile, options->max_rows, out);
	g_string_append_c(out, '\n');
	if (heap && !strcmp(profile->value_type, LIVE_BYTES))
		g_string_append_printf(out, "%s\n\n", heap);
	else
		write_totals(profile, out);
	if (options->split & SPLITS_OF_OWNERS)
		write_owners(&tree, options, out);
	if (options->callers)
		write_callers(&tree, options, out);
	else
		write_functions(profile, &tree, options, out);
	call_tree_clear(&tree);
}

const struct format text_format = {
	.name = "text",
	.extensions = { ".txt" },
	.uses = FORMAT_USES_SPLIT | FORMAT_USES_CALLERS,
	.write = text_view,
	.write_diff = diff_view,
};
