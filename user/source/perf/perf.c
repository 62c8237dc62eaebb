/* Samples the running thread at each overflow of a perf event: CPU time, or a count of events. */
#include "user/record/source.h"

static bool is_clock(const struct event *event)
{
	return event->perf_type == PERF_TYPE_SOFTWARE &&
	       event->perf_config == PERF_COUNT_SW_CPU_CLOCK;
}

static void plan(const struct record_options *options, struct capture_plan *plan)
{
	/* The kernel gives such an event's sample the wrong weight, so BPF chooses the samples. */
	plan->config.thins_events =
		options->event->perf_type == PERF_TYPE_SOFTWARE && !is_clock(options->event);
	plan->config.option = is_clock(options->event);
}

static struct profile *new_profile(const struct record_options *options)
{
	bool is_time = is_clock(options->event);
	struct profile *profile = is_time ? profile_new("cpu", "nanoseconds")
					  : profile_new(options->event->name, "count");

	profile->period = is_time ? SECOND / options->capture.frequency : 1;
	return profile;
}

const struct source perf_source = {
	.plan = plan,
	.new_profile = new_profile,
};
