#include "user/profile/summary.h"

#include <inttypes.h>

struct process_row {
	uint64_t pid;
	const char *name;
	struct process_summary summary;
};

void tally_add(struct tally *tally, const struct sample *sample, struct flaws flaws)
{
	tally->samples += sample->count;
	tally->value += sample->value;
	tally->truncated += flaws.is_truncated ? sample->count : 0;
	tally->unnamed += flaws.has_unnamed_code || flaws.hides_function ? sample->count : 0;
	tally->inexact += flaws.is_inexact ? sample->count : 0;
	tally->merged += flaws.is_merged ? sample->count : 0;
}

static int compare_busiest_first(const void *left, const void *right)
{
	return compare_leading_u64(&((const struct process_summary *)right)->tally.value,
				   &((const struct process_summary *)left)->tally.value);
}

struct summary summary_of(const struct profile *profile)
{
	struct summary summary = {
		.processes = g_array_new(FALSE, FALSE, sizeof(struct process_summary)),
	};
	struct flaw_finder finder;
	struct intern_table rows;

	flaw_finder_init(&finder, profile);
	intern_table_init(&rows, sizeof(struct process_row), offsetof(struct process_row, summary));
	for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
		const struct sample *sample = profile_sample(profile, i);
		const struct thread *thread = profile_thread(profile, sample->thread);
		struct process_row key = { .pid = thread->pid,
					   .name = thread->process,
					   .summary.thread = thread };
		struct process_row *row = intern_table_at(&rows, intern_table_add(&rows, &key));
		struct flaws flaws = flaws_of(&finder, sample);

		if (*thread->runtime)
			row->summary.thread = thread;
		tally_add(&row->summary.tally, sample, flaws);
		tally_add(&summary.total, sample, flaws);
	}
	for (uint32_t i = 0; i < intern_table_count(&rows); i++)
		g_array_append_val(summary.processes,
				   ((struct process_row *)intern_table_at(&rows, i))->summary);
	g_array_sort(summary.processes, compare_busiest_first);
	intern_table_clear(&rows);
	flaw_finder_clear(&finder);
	return summary;
}

void summary_clear(struct summary *summary)
{
	g_clear_pointer(&summary->processes, g_array_unref);
}

double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

double percent_good(uint64_t bad, uint64_t whole)
{
	return (double)(uint64_t)(percent(whole - bad, whole) * 10) / 10;
}

char *quality_line(const struct profile *profile)
{
	struct summary summary = summary_of(profile);
	const struct tally *total = &summary.total;
	const struct quality *quality = &profile->quality;
	GString *line = g_string_new(NULL);

	g_string_printf(line, "%" PRIu64 " sample%s, ", total->samples,
			total->samples == 1 ? "" : "s");
	if (total->samples)
		g_string_append_printf(line, "%.1f%% whole, %.1f%% named, ",
				       percent_good(total->truncated, total->samples),
				       percent_good(total->unnamed, total->samples));
	g_string_append_printf(line, "%" PRIu64 " lost", quality->lost);
	if (quality->degraded)
		g_string_append_printf(line, ", %" PRIu64 " degraded", quality->degraded);
	if (quality->ambiguous)
		g_string_append_printf(line, ", %" PRIu64 " ambiguous", quality->ambiguous);
	if (total->inexact)
		g_string_append_printf(line, ", %.1f%% inexact",
				       100 - percent_good(total->inexact, total->samples));
	if (total->merged)
		g_string_append_printf(line, ", %.1f%% merged",
				       100 - percent_good(total->merged, total->samples));
	summary_clear(&summary);
	return g_string_free(line, FALSE);
}
