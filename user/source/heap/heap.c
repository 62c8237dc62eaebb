/* -e heap: has each target's runtime follow sampled objects. */
#include <sys/timerfd.h>
#include <unistd.h>

#include "user/process/attach.h"
#include "user/process/proc_files.h"
#include "user/record/pipeline.h"
#include "user/source/heap/feed.h"
#include "user/source/heap/probes.h"

#define DEFAULT_FREQUENCY 499
#define DISCOVERY_FREQUENCY 99
#define POLL_INTERVAL (100 * MILLISECOND)
#define START_UP_TIME (2 * SECOND)
#define MAX_START_UP_TIME (60 * SECOND)
#define NO_TRACKER_TEXT "-e heap works on HotSpot and Node"

extern const struct source alloc_source;

struct tracked {
	const struct heap_tracker *tracker;
	void *session; /* NULL if it was refused, or has ended */
	struct target_feed feed;
};

struct heap_source {
	struct recorder *recorder;
	int timer_fd;
	GHashTable *tracked; /* by target */
	GHashTable *uprobes; /* likewise, from before a session starts until it ends */
	bool has_searched;   /* for the targets that have not run since the start */
	bool has_stopped;
	uint64_t session_count;
	uint64_t lost;
	uint64_t passed_over;
	char *refusal; /* why a process could not be tracked, or NULL */
};

static const char *why_empty(const struct record_options *options G_GNUC_UNUSED)
{
	return "the target allocated too little for a sample; give it work, or record for longer";
}

/* The uprobe is like that of -e alloc, but only some runtimes need it. */
static void plan(const struct record_options *options, struct capture_plan *plan)
{
	alloc_source.plan(options, plan);
	plan->check_host = NULL;
	plan->program = "note_heap_sample";
	plan->reads_signal_actions = true;
	plan->perf.frequency = DISCOVERY_FREQUENCY;
	plan->config.discovery_only = true;
}

static struct profile *new_profile(const struct record_options *options G_GNUC_UNUSED)
{
	return heap_profile_new(HEAP_SAMPLING_INTERVAL);
}

static int start_timer(void *context)
{
	const struct heap_source *source = context;
	struct itimerspec timer = { .it_value.tv_nsec = 1, .it_interval.tv_nsec = POLL_INTERVAL };

	timerfd_settime(source->timer_fd, 0, &timer, NULL);
	return source->timer_fd;
}

/* The record only brings the turn to the thread that owns the profile. */
static bool make_tick(void *context, struct record **made)
{
	const struct heap_source *source = context;
	struct record tick = { .size = sizeof(tick),
			       .type = RECORD_SOURCE,
			       .time = clock_now(CLOCK_MONOTONIC) };
	uint64_t ticks;

	if (read(source->timer_fd, &ticks, sizeof(ticks)) == sizeof(ticks))
		*made = g_memdup2(&tick, sizeof(tick));
	return false;
}

static void *open_heap(struct recorder *recorder, struct poller *poller)
{
	struct heap_source *source = g_new0(struct heap_source, 1);

	source->recorder = recorder;
	source->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	source->tracked = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	source->uprobes = g_hash_table_new(NULL, NULL);
	*poller = (struct poller){ .start = start_timer, .run = make_tick, .context = source };
	return source;
}

static void close_heap(void *state)
{
	struct heap_source *source = state;

	close_fd(&source->timer_fd);
	g_hash_table_unref(source->tracked);
	g_hash_table_unref(source->uprobes);
	g_free(source->refusal);
	g_free(source);
}

static void warn(const struct heap_source *source, struct target *target, const char *start,
		 const char *reason)
{
	g_autofree char *text = g_strconcat(start, reason, NULL);

	say_of_target(source->recorder, target, "warning", text);
}

static void remove_uprobe(const struct heap_source *source, const struct target *target)
{
	struct uprobe *uprobe = g_hash_table_lookup(source->uprobes, target);

	if (g_hash_table_remove(source->uprobes, target))
		capture_detach_uprobe(source->recorder->capture, uprobe);
}

static bool place_uprobe(const struct heap_source *source, struct target *target,
			 const struct runtime_instance *instance, GError **error)
{
	if (!instance->runtime->heap_tracker->sampling_function ||
	    g_hash_table_contains(source->uprobes, target))
		return true;

	struct uprobe *uprobe = probe_sampling_function(source->recorder, target, instance, error);

	return uprobe && g_hash_table_insert(source->uprobes, target, uprobe);
}

static void refuse(struct heap_source *source, struct target *target, const char *reason)
{
	remove_uprobe(source, target);
	g_free(source->refusal);
	source->refusal = g_strdup_printf("cannot follow the heap of pid %u: %s",
					  target->process->pid, reason);
	warn(source, target, "its heap is missing: ", reason);
}

static const struct runtime_instance *instance_with_tracker(const struct target *target)
{
	for (size_t i = 0; i < target->runtimes.count; i++) {
		if (target->runtimes.instances[i].runtime->heap_tracker)
			return &target->runtimes.instances[i];
	}
	return NULL;
}

static void start_tracking(struct heap_source *source, struct target *target)
{
	const struct record_options *options = &source->recorder->options;
	const struct runtime_instance *instance = instance_with_tracker(target);
	struct heap_request request = { .process = target->process,
					.max_rate = options->capture.frequency,
					.clock_offset = source->recorder->symbolizer->clock_offset,
					.wants_retainers = options->finds_retainers,
					.read_user_signal = read_user_signal,
					.context = source->recorder };
	g_autoptr(GError) error = NULL;

	if (!instance || target->process->ended_at)
		return;

	struct tracked tracked = { .tracker = instance->runtime->heap_tracker };

	request.file = instance->file;
	if (place_uprobe(source, target, instance, &error))
		tracked.session = tracked.tracker->start(instance->state, &request, &error);
	if (tracked.session) {
		target_feed_init(&tracked.feed, source->recorder, target);
		source->session_count++;
	} else if (error) {
		refuse(source, target, error->message);
	} else if (process_age(target->process) > MAX_START_UP_TIME) {
		refuse(source, target, "its runtime has not finished starting");
	} else {
		return;
	}
	g_hash_table_insert(source->tracked, target, g_memdup2(&tracked, sizeof(tracked)));
}

static void end_session(struct heap_source *source, struct tracked *tracked, const GError *error)
{
	if (error)
		warn(source, tracked->feed.target, "", error->message);
	source->lost += tracked->feed.feed.lost;
	g_clear_pointer(&tracked->session, tracked->tracker->close);
	remove_uprobe(source, tracked->feed.target);
}

static void poll_session(struct heap_source *source, struct tracked *tracked)
{
	g_autoptr(GError) error = NULL;

	if (!tracked->tracker->poll(tracked->session, &tracked->feed.feed, &error))
		end_session(source, tracked, error);
}

static void finish_session(struct heap_source *source, struct tracked *tracked)
{
	g_autoptr(GError) error = NULL;

	if (!tracked || !tracked->session)
		return;
	tracked->tracker->finish(tracked->session, &tracked->feed.feed, &error);
	end_session(source, tracked, error);
}

/* A process that is idle now may allocate later, in less time than it takes to find it. */
static void search_for_targets(struct heap_source *source)
{
	struct recorder *recorder = source->recorder;

	source->has_searched = true;
	if (recorder->options.capture.scope != SCOPE_PROCESSES || recorder->options.awaits_exec)
		return;

	g_autoptr(GArray) pids = proc_with_descendants(recorder->options.pids);

	for (guint i = 0; i < pids->len; i++) {
		uint32_t pid = g_array_index(pids, uint32_t, i);
		struct process *process =
			pid == (uint32_t)getpid()
				? NULL
				: process_table_find(recorder->processes, pid, UINT64_MAX, NULL);

		if (process && process_identify(process))
			pipeline_target(recorder, process);
	}
}

static void visit_targets(struct heap_source *source)
{
	if (!source->has_searched)
		search_for_targets(source);
	FOR_EACH_VALUE (struct target, target, source->recorder->targets) {
		struct tracked *tracked = g_hash_table_lookup(source->tracked, target);

		if (tracked && tracked->session)
			poll_session(source, tracked);
		else if (tracked && tracked->tracker->turn_away)
			tracked->tracker->turn_away(target->process);
		if (tracked || target->process->ended_at)
			continue;
		process_attach(target->process);
		runtime_set_detect(&target->runtimes, target->process);
		start_tracking(source, target);
	}
}

/* Fails if none of the targets can ever be tracked. */
static bool check_targets(void *state, GError **error)
{
	struct heap_source *source = state;

	visit_targets(source);
	if (source->session_count)
		return true;
	FOR_EACH_VALUE (struct target, target, source->recorder->targets) {
		if (!g_hash_table_contains(source->tracked, target) &&
		    (instance_with_tracker(target) || process_age(target->process) < START_UP_TIME))
			return true;
	}
	if (source->refusal)
		return fail(error, "%s", source->refusal);
	return fail(error, NO_TRACKER_TEXT ", and the target runs neither");
}

static void take_tick(void *state, struct target *target G_GNUC_UNUSED, const struct record *record,
		      struct bytes section G_GNUC_UNUSED)
{
	struct heap_source *source = state;

	/* Ticks pile up while a runtime is being attached to. */
	if (!source->has_stopped && clock_now(CLOCK_MONOTONIC) - record->time < 2 * POLL_INTERVAL)
		visit_targets(source);
}

/* A birth's stack is stored at once, so no frame can wait for a table to name it. */
static void edit_frames(GArray *frames)
{
	if (is_allocation_of_a_poll(frames))
		g_array_set_size(frames, 0);
	alloc_source.edit_frames(frames);
	drop_allocator_frames(frames);
	for (guint i = 0; i < frames->len; i++)
		g_array_index(frames, struct frame, i).may_change = false;
}

static void take_sample(void *state, struct target *target,
			const struct record *record G_GNUC_UNUSED, struct bytes section,
			struct pending_sample *pending)
{
	struct heap_source *source = state;
	struct symbolizer *symbolizer = source->recorder->symbolizer;
	struct tracked *tracked = g_hash_table_lookup(source->tracked, target);
	const struct heap_sample *object = section.data;
	struct birth birth = { .stack = pending->sample.stack,
			       .thread = pending->sample.thread,
			       .from = pending->time + symbolizer->clock_offset,
			       .by = pending->time + symbolizer->clock_offset,
			       .size = object->size };

	/* Outside a session, the sampler is another's, or is about to stop. A poll's own
	 * allocations have no frames left. */
	if (!tracked || !tracked->session || !tracked->tracker->note_birth || !object->id ||
	    birth.stack == EMPTY_STACK) {
		source->passed_over++;
		return;
	}
	tracked->tracker->note_birth(tracked->session, &tracked->feed.feed, object->id, birth);
	pending_stacks_count_flaws(&target->samples, symbolizer, pending);
}

static void target_reset(void *state, struct target *target, bool has_gone)
{
	struct heap_source *source = state;

	if (!has_gone)
		return;
	finish_session(source, g_hash_table_lookup(source->tracked, target));
	g_hash_table_remove(source->tracked, target);
	remove_uprobe(source, target);
}

static void stop(void *state)
{
	struct heap_source *source = state;

	source->has_stopped = true;
	FOR_EACH_VALUE (struct tracked, tracked, source->tracked)
		finish_session(source, tracked);
	heap_finish(source->recorder->symbolizer->profile);
}

static void report(void *state, struct capture_totals *totals)
{
	const struct heap_source *source = state;

	totals->lost += source->lost;
	totals->taken = source->recorder->sample_count - source->passed_over + totals->lost;
}

static bool check_result(void *state, GError **error)
{
	const struct heap_source *source = state;

	if (source->session_count)
		return true;
	if (source->refusal)
		return fail(error, "%s", source->refusal);
	return fail(error, NO_TRACKER_TEXT ", and neither ran for long enough to be attached to");
}

const struct source heap_source = {
	.default_frequency = DEFAULT_FREQUENCY,
	.has_no_instructions = true,
	.enters_targets = true,
	.why_empty = why_empty,
	.plan = plan,
	.new_profile = new_profile,
	.open = open_heap,
	.check_targets = check_targets,
	.target_reset = target_reset,
	.edit_frames = edit_frames,
	.take_sample = take_sample,
	.take_record = take_tick,
	.stop = stop,
	.report = report,
	.check_result = check_result,
	.close = close_heap,
};
