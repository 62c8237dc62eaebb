#include "user/source/wall/wall.h"

#define PASSES_BETWEEN_CLEANINGS 64
#define MIN_PASSES_TO_JUDGE_BY 10
#define MIN_PERCENT_ON_TIME 80

void wall_time_add(struct recorder *recorder, struct target *target,
		   const struct sample_event *event, const struct pending_sample *sample)
{
	pending_stacks_add(&target->samples, recorder->symbolizer, sample);
	if (event->state != THREAD_RUNNING)
		pending_stacks_hold(&target->samples, event->tid, sample);
}

static gboolean is_older(void *key G_GNUC_UNUSED, void *sample, void *time)
{
	return ((const struct pending_sample *)sample)->time < *(const uint64_t *)time;
}

/* One that has been in no pass since the last cleaning has run, or has gone. */
static void forget_unseen_threads(struct recorder *recorder, const struct capture_batch *batch)
{
	GHashTableIter iterator;
	struct target *target;

	if (batch->pass.number < recorder->cleaned_in_pass + PASSES_BETWEEN_CLEANINGS)
		return;
	g_hash_table_iter_init(&iterator, recorder->targets);
	while (g_hash_table_iter_next(&iterator, (void **)&target, NULL))
		g_hash_table_foreach_remove(target->samples.held, is_older, &recorder->cleaned_at);
	recorder->cleaned_in_pass = batch->pass.number;
	recorder->cleaned_at = batch->time;
}

static void repeat(struct recorder *recorder, struct target *target, uint32_t tid,
		   const struct capture_batch *batch)
{
	struct pending_sample *sample = target ? pending_stacks_held(&target->samples, tid) : NULL;
	uint64_t count = batch->pass.weight / recorder->symbolizer->profile->period;

	if (sample) {
		sample->time = batch->time;
		sample->sample.count = count;
		sample->sample.value = batch->pass.weight;
		pending_stacks_add(&target->samples, recorder->symbolizer, sample);
		recorder->sample_count += count;
	} else if (!recorder->options.takes_native && !(target && target->is_included)) {
		recorder->left_out += count;
	} else {
		recorder->unrepeated += count;
		capture_refresh_threads(recorder->capture);
	}
}

void wall_time_repeat(struct recorder *recorder, const struct capture_batch *batch)
{
	const struct process *process = NULL;

	for (guint i = 0; i < batch->repeats->len; i++) {
		const struct repeat_event *event =
			&g_array_index(batch->repeats, struct repeat_event, i);

		if (!process || process->pid != event->pid)
			process = process_table_find(recorder->processes, event->pid,
						     batch->pass.time, NULL);
		repeat(recorder, process->observer, event->tid, batch);
	}
	forget_unseen_threads(recorder, batch);
}

void wall_time_check_rate(struct recorder *recorder, const struct capture_totals *totals)
{
	if (totals->passes_lack_priority)
		diagnostics_add(
			recorder->diagnostics, "hint", "", 0, "priority",
			"real-time priority was refused, so on a busy host time may shift between states; allow CAP_SYS_NICE");
	if (totals->passes < MIN_PASSES_TO_JUDGE_BY ||
	    percent(totals->passes, totals->passes_due) > MIN_PERCENT_ON_TIME)
		return;

	g_autofree char *text = g_strdup_printf(
		"waiting threads could be looked at only %.0f times a second, so each look counts as several samples; use a lower -F",
		(double)(recorder->options.capture.frequency * totals->passes) /
			(double)totals->passes_due);

	diagnostics_add(recorder->diagnostics, "hint", "", 0, "passes", text);
}
