/*
 * -e wall: running threads are sampled by the CPU clock, and the others by a scanner. A waiting
 * thread's last sample is held, and counted again for as long as the thread has not run.
 */
#include "user/profile/thread_states.h"
#include "user/record/pipeline.h"
#include "user/record/source.h"
#include "user/source/wall/scanner.h"

#define SCANS_BETWEEN_CLEANINGS 64
#define MIN_SCANS_TO_JUDGE_BY 10
#define MIN_PERCENT_ON_TIME 80

G_STATIC_ASSERT(THREAD_IN_IO + 1 == STATE_COUNT);

struct wall {
	struct recorder *recorder;
	struct scanner *scanner;
	uint64_t repeated;
	uint64_t unrepeated; /* repeats whose threads' samples were no longer held */
	uint64_t cleaned_in_scan;
	uint64_t cleaned_at;
};

static const char *why_empty(const struct record_options *options)
{
	if (options->states == ALL_STATES)
		return NULL;
	return "no thread was seen in those states; record for longer, or without --state";
}

static const struct kernel_need needs[] = {
	{ "bpf_copy_from_user_task", "the BPF helper bpf_copy_from_user_task", "5.18" },
	{ "bpf_find_vma", "the BPF helper bpf_find_vma", "5.18" },
	{ "bpf_loop", "the BPF helper bpf_loop", "5.18" },
	{ 0 },
};

static void plan(const struct record_options *options, struct capture_plan *plan)
{
	plan->needs = needs;
	plan->program = "visit_thread";
	plan->spare_drafts = 1;
	plan->config.discovery_only = !(options->states & 1U << THREAD_RUNNING);
	plan->config.option = options->states;
}

static struct profile *new_profile(const struct record_options *options)
{
	struct profile *profile = profile_new("wall", "nanoseconds");

	profile->period = SECOND / options->capture.frequency;
	return profile;
}

static void *open_wall(struct recorder *recorder, struct poller *poller)
{
	struct wall *wall = g_new0(struct wall, 1);

	wall->recorder = recorder;
	wall->scanner = scanner_open(recorder->capture,
				     SECOND / recorder->options.capture.frequency, poller);
	return wall;
}

static void close_wall(void *state)
{
	scanner_close(((struct wall *)state)->scanner);
	g_free(state);
}

static const char *state_of(struct bytes section)
{
	return state_names[section.size ? *(const uint32_t *)section.data : THREAD_RUNNING];
}

static void take_sample(void *state, struct target *target, const struct record *record,
			struct bytes section, struct pending_sample *sample)
{
	const struct wall *wall = state;

	pending_stacks_add(&target->samples, wall->recorder->symbolizer, sample);
	if (section.size)
		pending_stacks_hold(&target->samples, record->tid, sample);
}

static gboolean is_older(void *key G_GNUC_UNUSED, void *sample, void *time)
{
	return ((const struct pending_sample *)sample)->time < *(const uint64_t *)time;
}

/* A thread that has been in no scan since the last cleaning has run, or has gone. */
static void forget_unseen_threads(struct wall *wall, const struct scan *scan)
{
	if (scan->number < wall->cleaned_in_scan + SCANS_BETWEEN_CLEANINGS)
		return;
	FOR_EACH_VALUE (struct target, target, wall->recorder->targets)
		g_hash_table_foreach_remove(target->samples.held, is_older, &wall->cleaned_at);
	wall->cleaned_in_scan = scan->number;
	wall->cleaned_at = scan->time;
}

static void repeat(struct wall *wall, struct target *target, uint32_t tid, const struct scan *scan)
{
	struct recorder *recorder = wall->recorder;
	struct pending_sample *sample = target ? pending_stacks_held(&target->samples, tid) : NULL;
	uint64_t count = scan->weight / recorder->symbolizer->profile->period;

	wall->repeated += count;
	if (sample) {
		sample->time = scan->time;
		sample->is_repeat = true;
		sample->sample.count = count;
		sample->sample.value = scan->weight;
		pending_stacks_add(&target->samples, recorder->symbolizer, sample);
		recorder->sample_count += count;
	} else if (!recorder->options.takes_native && !(target && target->is_included)) {
		recorder->left_out += count;
	} else {
		wall->unrepeated += count;
		scanner_refresh(wall->scanner);
	}
}

static void take_scan(void *state, struct target *target, const struct record *record G_GNUC_UNUSED,
		      struct bytes section)
{
	struct wall *wall = state;
	const struct scan_result *result = section.data;

	if (section.size < sizeof(*result))
		return;

	size_t count = (section.size - sizeof(*result)) / sizeof(struct repeat);

	for (size_t i = 0; i < count; i++) {
		if (!i || result->repeats[i].pid != result->repeats[i - 1].pid)
			target = pipeline_find_target(wall->recorder, result->repeats[i].pid,
						      result->scan.time);
		repeat(wall, target, result->repeats[i].tid, &result->scan);
	}
	forget_unseen_threads(wall, &result->scan);
}

static void end_profile(void *state)
{
	scanner_refresh(((struct wall *)state)->scanner);
}

static void report(void *state, struct capture_totals *totals)
{
	const struct wall *wall = state;
	struct recorder *recorder = wall->recorder;
	struct scanner_totals scans = scanner_totals(wall->scanner);

	totals->taken += wall->repeated;
	totals->lost += wall->unrepeated;
	if (scans.failed)
		diagnostics_add(
			recorder->diagnostics, "warning", "", 0, "failed scans",
			"some looks at the waiting threads failed, for want of memory or descriptors, so their time is too low");
	if (scans.lacks_priority)
		diagnostics_add(
			recorder->diagnostics, "hint", "", 0, "priority",
			"real-time priority was refused, so on a busy host time may shift between states; allow CAP_SYS_NICE");
	if (scans.made < MIN_SCANS_TO_JUDGE_BY ||
	    percent(scans.made, scans.due) > MIN_PERCENT_ON_TIME)
		return;

	g_autofree char *text = g_strdup_printf(
		"waiting threads could be looked at only %.0f times a second, so each look counts as several samples; use a lower -F",
		(double)(recorder->options.capture.frequency * scans.made) / (double)scans.due);

	diagnostics_add(recorder->diagnostics, "hint", "", 0, "scans", text);
}

const struct source wall_source = {
	.has_states = true,
	.why_empty = why_empty,
	.plan = plan,
	.new_profile = new_profile,
	.open = open_wall,
	.state_of = state_of,
	.take_sample = take_sample,
	.take_record = take_scan,
	.end_profile = end_profile,
	.report = report,
	.close = close_wall,
};
