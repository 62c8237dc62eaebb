/* -e alloc: puts uprobes where each runtime refills a buffer, and gives each sample its class. */
#include <unistd.h>

#include "resolve/names/jit_names.h"
#include "user/capture/host_checks.h"
#include "user/record/source.h"
#include "user/source/alloc/uprobe_places.h"

#define DEFAULT_FREQUENCY 4999
#define DISCOVERY_FREQUENCY 99
#define START_UP_TIME (2 * SECOND)
#define UPROBE_PATH "/sys/bus/event_source/devices/uprobe"
#define UNKNOWN_CLASS_NAME "[unknown class]"
#define UNFOUND_BUFFER_TEXT                                                                        \
	"cannot tell how much was allocated: this build of V8 does not keep its buffers as Node 18 to 26 do"

struct alloc {
	struct recorder *recorder;
	const struct allocation_status *status;
	GHashTable *uprobes; /* for each target that has been tried: an array, perhaps empty */
	uint64_t probed_count;
	char *refusal; /* why a process could not be probed, or NULL */
};

static const char *why_empty(const struct record_options *options G_GNUC_UNUSED)
{
	return "no thread filled an allocation buffer; give the target work, or record for longer";
}

static const struct kernel_need needs[] = {
	{ "bpf_get_attach_cookie_trace", "the BPF helper bpf_get_attach_cookie", "5.15" },
	{ "bpf_task_pt_regs", "the BPF helper bpf_task_pt_regs", "5.15" },
	{ 0 },
};

static bool check_host(GError **error)
{
	if (access(UPROBE_PATH, R_OK))
		return fail(error,
			    "-e alloc needs uprobes, and there is no " UPROBE_PATH
			    "; mount /sys, or boot a kernel built with CONFIG_UPROBE_EVENTS=y");
	return has_capability(CAP_SYS_ADMIN) ||
	       fail(error, "-e alloc needs CAP_SYS_ADMIN for its uprobes; run with sudo");
}

static void plan(const struct record_options *options, struct capture_plan *plan)
{
	plan->check_host = check_host;
	plan->needs = needs;
	plan->program = "note_allocation";
	plan->spare_drafts = MAX_SPARE_DRAFTS;
	plan->perf.frequency = MIN(options->capture.frequency, DISCOVERY_FREQUENCY);
	plan->config.discovery_only = true;
}

static struct profile *new_profile(const struct record_options *options G_GNUC_UNUSED)
{
	struct profile *profile = profile_new(ALLOCATED_BYTES, "bytes");

	profile->period = 1;
	return profile;
}

static void *open_alloc(struct recorder *recorder, struct poller *poller G_GNUC_UNUSED)
{
	struct alloc *alloc = g_new0(struct alloc, 1);

	alloc->recorder = recorder;
	alloc->status = capture_source_state(recorder->capture);
	alloc->uprobes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	return alloc;
}

static void close_alloc(void *state)
{
	struct alloc *alloc = state;

	g_hash_table_unref(alloc->uprobes);
	g_free(alloc->refusal);
	g_free(alloc);
}

/* What is said of a known runtime is of more use than what is said of its launcher. */
static void note_refusal(struct alloc *alloc, const struct target *target, const char *reason)
{
	const struct runtime *runtime = runtime_set_main(&target->runtimes);

	if (alloc->refusal && !(runtime && runtime->uprobes))
		return;
	g_free(alloc->refusal);
	alloc->refusal = g_strdup_printf("cannot sample the allocations of pid %u: %s",
					 target->process->pid, reason);
}

static bool is_starting(const struct process *process)
{
	return process_age(process) < START_UP_TIME;
}

/* Fails if none of the targets can ever be probed. */
static bool check_targets(void *state, GError **error)
{
	struct alloc *alloc = state;
	struct uprobe_place places[MAX_UPROBES];

	FOR_EACH_VALUE (struct target, target, alloc->recorder->targets) {
		const char *obstacle = allocation_obstacle(&target->runtimes);
		g_autoptr(GError) problem = NULL;

		if (obstacle ? is_starting(target->process)
			     : uprobe_places_find(&target->runtimes, places, &problem))
			return true;
		note_refusal(alloc, target, obstacle ? obstacle : problem->message);
	}
	return !alloc->refusal || fail(error, "%s", alloc->refusal);
}

/* Fails if the profile would say that less was allocated than was. */
static bool check_result(void *state, GError **error)
{
	const struct alloc *alloc = state;

	if (alloc->status->shares_stack)
		return fail(
			error,
			"no allocations were sampled, as this kernel lets threads share a uprobe's stack, which could crash it; use another kernel, and report this one's version");
	if (alloc->probed_count == 1 && alloc->status->pid_with_unfound_buffer)
		return fail(error, UNFOUND_BUFFER_TEXT);
	if (alloc->probed_count)
		return true;
	if (alloc->refusal)
		return fail(error, "%s", alloc->refusal);
	return fail(
		error,
		"no HotSpot or Node process ran, so no allocations were sampled; give the target work, or record for longer");
}

static void report(void *state, struct capture_totals *totals G_GNUC_UNUSED)
{
	const struct alloc *alloc = state;

	if (alloc->status->pid_with_unfound_buffer)
		diagnostics_add(alloc->recorder->diagnostics, "warning", "V8",
				alloc->status->pid_with_unfound_buffer, "buffers",
				UNFOUND_BUFFER_TEXT);
}

static void warn(const struct alloc *alloc, const struct target *target, const char *reason)
{
	g_autofree char *text = g_strconcat("its allocations are missing: ", reason, NULL);

	diagnostics_add(alloc->recorder->diagnostics, "warning",
			*target->name ? target->name : target->process->facts.name,
			target->process->pid, text, text);
}

/* False if the target had none. */
static bool remove_uprobes(const struct alloc *alloc, const struct target *target)
{
	GPtrArray *uprobes = g_hash_table_lookup(alloc->uprobes, target);
	bool had_some = uprobes && uprobes->len;

	while (uprobes && uprobes->len)
		capture_detach_uprobe(alloc->recorder->capture,
				      g_ptr_array_steal_index(uprobes, 0));
	return had_some;
}

static bool place_uprobes(struct alloc *alloc, struct target *target, GError **error)
{
	struct uprobe_place places[MAX_UPROBES];
	size_t count = uprobe_places_find(&target->runtimes, places, error);
	GPtrArray *uprobes = g_ptr_array_new();

	g_hash_table_insert(alloc->uprobes, target, uprobes);
	for (size_t i = 0; i < count; i++) {
		uint64_t cookie =
			(uint64_t)target->key.exec_id << UPROBE_KIND_BITS | places[i].kind;
		struct uprobe *uprobe =
			capture_attach_uprobe(alloc->recorder->capture, target->key.pid,
					      places[i].fd, places[i].offset, cookie, error);

		if (!uprobe) {
			remove_uprobes(alloc, target);
			return false;
		}
		g_ptr_array_add(uprobes, uprobe);
	}
	return count;
}

static void target_synced(void *state, struct target *target)
{
	struct alloc *alloc = state;
	const struct capture *capture = alloc->recorder->capture;
	g_autoptr(GError) error = NULL;

	if (g_hash_table_contains(alloc->uprobes, target) || !target->is_included ||
	    capture_uprobes_must_wait(capture))
		return;

	const char *obstacle = allocation_obstacle(&target->runtimes);

	/* BPF must know the layout before the first hit. */
	if (!obstacle && !target->settings.probes.active)
		return;
	if (!obstacle && place_uprobes(alloc, target, &error)) {
		alloc->probed_count++;
		return;
	}
	if (capture_uprobes_must_wait(capture))
		g_hash_table_remove(alloc->uprobes, target);
	note_refusal(alloc, target, obstacle ? obstacle : error->message);
	if (target->runtimes.count && (error || !is_starting(target->process)))
		warn(alloc, target, obstacle ? obstacle : error->message);
}

/* After a passing failure, a target without uprobes is tried again. */
static void target_reset(void *state, struct target *target, bool has_gone)
{
	struct alloc *alloc = state;

	if (has_gone)
		remove_uprobes(alloc, target);

	const GPtrArray *uprobes = g_hash_table_lookup(alloc->uprobes, target);

	if (uprobes && !uprobes->len)
		g_hash_table_remove(alloc->uprobes, target);
}

static bool is_in_program(const struct frame *frame)
{
	if (frame->source == FRAME_RUNTIME)
		return frame->site->tier->level != TIER_STUB;
	if (frame->source == FRAME_TABLE)
		return jit_name_tier(frame->code)->level != TIER_STUB;
	return frame->source == FRAME_UNNAMED || frame->source == FRAME_AMBIGUOUS ||
	       frame->source == FRAME_GAP;
}

/* Leaves out the frames between the allocating function and the uprobe. */
static void edit_frames(GArray *frames)
{
	for (guint i = 0; i < frames->len; i++) {
		if (is_in_program(&g_array_index(frames, struct frame, i))) {
			g_array_remove_range(frames, 0, i);
			return;
		}
	}
}

/* Without a section, the class is unknown. */
static void add_with_class(const struct alloc *alloc, struct target *target,
			   struct pending_sample *pending, struct bytes section)
{
	struct symbolizer *symbolizer = alloc->recorder->symbolizer;
	const struct allocation *allocation = section.data;
	struct sample *sample = &pending->sample;
	g_autofree char *class = NULL;

	if (allocation) {
		uint64_t size = allocation->object_size;

		class = runtime_set_name_class(
			&target->runtimes,
			(struct bytes){ allocation + 1, section.size - sizeof(*allocation) });
		if (size)
			sample->objects = MAX((sample->value + size / 2) / size, 1);
	}
	sample->stack =
		profile_add_call(symbolizer->profile, sample->stack,
				 symbolize_marker(symbolizer, class ? class : UNKNOWN_CLASS_NAME));
	pending_stacks_add(&target->samples, symbolizer, pending);
}

static uint64_t key_of(const struct record *record, const struct allocation *allocation)
{
	return hash_pair(record->tid, allocation->allocator);
}

static void take_sample(void *state, struct target *target, const struct record *record,
			struct bytes section, struct pending_sample *sample)
{
	const struct allocation *allocation = section.data;

	if (allocation->is_too_frequent && remove_uprobes(state, target))
		warn(state, target,
		     "probing was stopped, as a thread needed a new buffer over 25,000 times in a second of CPU time; give it larger buffers, and do not use -XX:-UseTLAB or a heap profiler");
	sample->sample.objects = MAX(sample->sample.value / MAX(allocation->object_size, 1), 1);
	if (!allocation->allocator) {
		add_with_class(state, target, sample, section);
		return;
	}

	struct pending_sample *earlier =
		pending_stacks_held(&target->samples, key_of(record, allocation));

	if (earlier)
		add_with_class(state, target, earlier, (struct bytes){ 0 });
	pending_stacks_hold(&target->samples, key_of(record, allocation), sample);
}

static void take_class(void *state, struct target *target, const struct record *record,
		       struct bytes section)
{
	const struct allocation *allocation = section.data;
	uint64_t key = key_of(record, allocation);
	struct pending_sample *sample = pending_stacks_held(&target->samples, key);

	if (!sample || sample->moment.time != allocation->sampled_at)
		return;
	add_with_class(state, target, sample, section);
	g_hash_table_remove(target->samples.held, GSIZE_TO_POINTER(key));
}

static void give_up(void *state, struct target *target)
{
	FOR_EACH_VALUE (struct pending_sample, sample, target->samples.held)
		add_with_class(state, target, sample, (struct bytes){ 0 });
}

const struct source alloc_source = {
	.default_frequency = DEFAULT_FREQUENCY,
	.has_no_instructions = true,
	.why_empty = why_empty,
	.plan = plan,
	.new_profile = new_profile,
	.open = open_alloc,
	.check_targets = check_targets,
	.target_synced = target_synced,
	.target_reset = target_reset,
	.edit_frames = edit_frames,
	.take_sample = take_sample,
	.take_record = take_class,
	.give_up = give_up,
	.report = report,
	.check_result = check_result,
	.close = close_alloc,
};
