#include "user/view/text.h"

#include "user/profile/function_totals.h"
#include "user/profile/summary.h"
#include "user/profile/thread_states.h"

static size_t rows_to_show(const GArray *rows, size_t max_rows)
{
	return max_rows ? MIN(rows->len, max_rows) : rows->len;
}

static void note_rest(GString *out, const GArray *rows, size_t shown)
{
	if (shown < rows->len)
		g_string_append_printf(out, "  and %zu more; a file or a pipe gets them all\n",
				       rows->len - shown);
}

static void write_processes(const struct profile *profile, size_t max_rows, GString *out)
{
	struct summary summary = summary_of(profile);
	size_t shown = rows_to_show(summary.processes, max_rows / 3);

	g_string_append_printf(out, "%7s %7s %7s %8s  %-12s %s\n",
			       strcmp(profile->value_type, "cpu") ? "Share" : "CPU", "Whole",
			       "Named", "PID", "Runtime", "Process");
	for (size_t i = 0; i < shown; i++) {
		const struct process_summary *row =
			&g_array_index(summary.processes, struct process_summary, i);
		const struct tally *tally = &row->tally;
		g_autofree char *name = printable(row->thread->process);
		g_autofree char *runtime =
			printable(*row->thread->runtime ? row->thread->runtime : "-");
		g_autofree char *short_id = g_strndup(row->thread->container, SHORT_CONTAINER_ID);
		g_autofree char *container = printable(short_id);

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

static void write_functions(const struct profile *profile, const struct render_options *options,
			    GString *out)
{
	struct call_tree tree = call_tree_of(profile, options->split);
	g_autoptr(GArray) rows = function_totals_of(&tree);
	uint64_t all = call_tree_node(&tree, CALL_TREE_ROOT)->total;
	size_t shown = rows_to_show(rows, options->max_rows);

	g_string_append_printf(out, "%7s %7s  %s\n", "Self", "Total", "Function");
	for (size_t i = 0; i < shown; i++) {
		const struct function_total *row = &g_array_index(rows, struct function_total, i);

		g_string_append_printf(out, "%6.1f%% %6.1f%%  %s\n", percent(row->self, all),
				       percent(row->total, all),
				       call_tree_label(&tree, row->label)->text);
	}
	note_rest(out, rows, shown);
	call_tree_clear(&tree);
}

/* What the shares are shares of, where that is not plain CPU time. */
static void write_totals(const struct profile *profile, GString *out)
{
	uint64_t by_state[STATE_COUNT + 1] = { 0 };
	uint64_t all = 0;
	uint64_t objects = 0;

	for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
		const struct sample *sample = profile_sample(profile, i);

		by_state[state_of_thread(profile_thread(profile, sample->thread))] += sample->value;
		all += sample->value;
		objects += sample->objects;
	}
	if (objects) {
		/* GLib puts a no-break space before the unit. */
		g_autofree char *typeset = g_format_size_full(all, G_FORMAT_SIZE_IEC_UNITS);
		g_autofree char *size = g_str_to_ascii(typeset, "C");

		g_string_append_printf(out, "Allocated: about %s in %.3g objects\n\n", size,
				       (double)objects);
	}
	if (by_state[STATE_COUNT] == all)
		return;
	g_string_append_printf(out, "Threads' time: %.1f s", (double)all / SECOND);
	for (unsigned int i = 0; i < STATE_COUNT; i++)
		g_string_append_printf(out, ", %.1f%% %s", percent(by_state[i], all),
				       state_names[i]);
	g_string_append(out, "\n\n");
}

void text_view(const struct profile *profile, const struct render_options *options, GString *out)
{
	if (!profile_sample_count(profile)) {
		g_string_append(out, "No samples.\n");
		return;
	}
	write_processes(profile, options->max_rows, out);
	g_string_append_c(out, '\n');
	write_totals(profile, out);
	write_functions(profile, options, out);
}
