#include "user/record/wall_time.h"

#define PASSES_BETWEEN_CLEANINGS 64
#define MIN_PASSES_TO_JUDGE_BY 10
#define MIN_PERCENT_ON_TIME 80

void wall_time_add(struct recorder *recorder, struct observer *observer,
		   const struct sample_event *event, const struct pending_sample *sample)
{
	sample_queue_add(&observer->samples, recorder->builder, sample);
	if (event->state != THREAD_RUNNING)
		sample_queue_hold(&observer->samples, event->tid, sample);
}

static gboolean is_older(void *key G_GNUC_UNUSED, void *sample, void *time)
{
	return ((const struct pending_sample *)sample)->time < *(const uint64_t *)time;
}

/* One that has been in no pass since the last cleaning has run, or has gone. */
static void forget_unseen_threads(struct recorder *recorder, const struct capture_batch *batch)
{
	GHashTableIter iterator;
	struct observer *observer;

	if (batch->pass.number < recorder->cleaned_in_pass + PASSES_BETWEEN_CLEANINGS)
		return;
	g_hash_table_iter_init(&iterator, recorder->observers);
	while (g_hash_table_iter_next(&iterator, (void **)&observer, NULL))
		g_hash_table_foreach_remove(observer->samples.held, is_older,
					    &recorder->cleaned_at);
	recorder->cleaned_in_pass = batch->pass.number;
	recorder->cleaned_at = batch->time;
}

static void repeat(struct recorder *recorder, struct observer *observer, uint32_t tid,
		   const struct capture_batch *batch)
{
	struct pending_sample *sample =
		observer ? sample_queue_held(&observer->samples, tid) : NULL;
	uint64_t count = batch->pass.weight / recorder->builder->profile->period;

	if (sample) {
		sample->time = batch->time;
		sample->sample.count = count;
		sample->sample.value = batch->pass.weight;
		sample_queue_add(&observer->samples, recorder->builder, sample);
		recorder->sample_count += count;
	} else if (!recorder->options.takes_native && !(observer && observer->is_included)) {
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
		notes_add(
			recorder->notes, "hint", "", 0, "priority",
			"real-time priority was refused, so on a busy host time may shift between states; allow CAP_SYS_NICE");
	if (totals->passes < MIN_PASSES_TO_JUDGE_BY ||
	    percent(totals->passes, totals->passes_due) > MIN_PERCENT_ON_TIME)
		return;

	g_autofree char *text = g_strdup_printf(
		"waiting threads could be looked at only %.0f times a second, so each look counts as several samples; use a lower -F",
		(double)(recorder->options.capture.frequency * totals->passes) /
			(double)totals->passes_due);

	notes_add(recorder->notes, "hint", "", 0, "passes", text);
}
