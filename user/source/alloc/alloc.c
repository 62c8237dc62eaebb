/* -e alloc: puts uprobes where each runtime refills a buffer, and keeps each process's ledger. */
#include <unistd.h>

#include "resolve/names/jit_names.h"
#include "user/capture/host_checks.h"
#include "user/record/source.h"
#include "user/source/alloc/ledger.h"
#include "user/source/alloc/uprobe_places.h"

#define DEFAULT_FREQUENCY 4999
#define DISCOVERY_FREQUENCY 99
#define START_UP_TIME (2 * SECOND)
#define UPROBE_PATH "/sys/bus/event_source/devices/uprobe"
#define PAUSE_TIME (150 * MILLISECOND)
#define MIN_PERCENT_TO_TELL 5
#define UNFOUND_BUFFER_TEXT                                                                        \
	"cannot tell how much was allocated: this build of V8 does not keep its buffers as Node 18 to 26 do"

struct probed_target {
	GPtrArray *uprobes; /* NULL until they are tried, and empty if that has failed */
	uint16_t pauses;
	uint64_t paused_until;
	bool is_pause_open; /* no sample has told of its bytes yet */
	struct ledger *ledger;
};

struct alloc {
	struct recorder *recorder;
	const struct allocation_status *status;
	GHashTable *targets; /* probed_targets */
	struct ledger_totals totals;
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

static void free_probed(void *data)
{
	struct probed_target *probed = data;

	g_clear_pointer(&probed->uprobes, g_ptr_array_unref);
	ledger_free(probed->ledger);
	g_free(probed);
}

static struct probed_target *probed_of(struct alloc *alloc, struct target *target)
{
	struct probed_target *probed = g_hash_table_lookup(alloc->targets, target);

	if (!probed) {
		probed = g_new0(struct probed_target, 1);
		probed->ledger = ledger_new(alloc->recorder, target, &alloc->totals);
		g_hash_table_insert(alloc->targets, target, probed);
	}
	return probed;
}

static void *open_alloc(struct recorder *recorder, struct poller *poller G_GNUC_UNUSED)
{
	struct alloc *alloc = g_new0(struct alloc, 1);

	alloc->recorder = recorder;
	alloc->status = capture_source_state(recorder->capture);
	alloc->targets = g_hash_table_new_full(NULL, NULL, NULL, free_probed);
	return alloc;
}

static void close_alloc(void *state)
{
	struct alloc *alloc = state;

	g_hash_table_unref(alloc->targets);
	g_free(alloc->refusal);
	g_free(alloc);
}

/* What is said of a known runtime is of more use than what is said of its launcher. */
static void note_refusal(struct alloc *alloc, const struct target *target, const char *reason)
{
	const struct runtime *runtime = runtime_set_main(&target->runtimes);

	if (alloc->refusal && !(runtime && runtime->allocations))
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

static void tell_of_share(const struct alloc *alloc, uint64_t bytes, const char *subject,
			  const char *text)
{
	double share = bytes ? percent(bytes, alloc->totals.counted) : 0;
	g_autofree char *line = g_strdup_printf("%.0f%% of the bytes %s", share, text);

	if (share >= MIN_PERCENT_TO_TELL)
		diagnostics_add(alloc->recorder->diagnostics, "hint", "", 0, subject, line);
}

static void flush(void *state)
{
	FOR_EACH_VALUE (struct probed_target, probed, ((struct alloc *)state)->targets)
		ledger_settle(probed->ledger);
}

static void report(void *state, struct capture_totals *totals)
{
	const struct alloc *alloc = state;

	totals->taken += (uint64_t)alloc->totals.added_samples;
	tell_of_share(
		alloc, alloc->totals.without_site, "sites",
		"are under " UNKNOWN_SITE_NAME
		": their classes were measured, but those objects were seldom the ones that filled a buffer");
	tell_of_share(alloc, alloc->totals.without_class, "classes",
		      "are " UNKNOWN_CLASS_NAME ", as their classes could not be read in time");
	tell_of_share(
		alloc, alloc->totals.missed, "pauses",
		"were allocated while the probes were paused to spare the program, or by JDK 8's C1 code, and are shared out like those that came next");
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

static void remove_uprobes(const struct alloc *alloc, GPtrArray *uprobes)
{
	while (uprobes && uprobes->len)
		capture_detach_uprobe(alloc->recorder->capture,
				      g_ptr_array_steal_index(uprobes, 0));
}

static bool place_uprobes(struct alloc *alloc, struct target *target, GError **error)
{
	struct uprobe_place places[MAX_UPROBES];
	size_t count = uprobe_places_find(&target->runtimes, places, error);
	struct probed_target *probed = probed_of(alloc, target);

	probed->uprobes = g_ptr_array_new();
	for (size_t i = 0; i < count; i++) {
		union uprobe_cookie cookie = { .kind = (uint16_t)places[i].kind,
					       .pauses = probed->pauses,
					       .exec_id = target->key.exec_id };
		struct uprobe *uprobe =
			capture_attach_uprobe(alloc->recorder->capture, target->key.pid,
					      places[i].fd, places[i].offset, cookie.bits, error);

		if (!uprobe) {
			remove_uprobes(alloc, probed->uprobes);
			return false;
		}
		g_ptr_array_add(probed->uprobes, uprobe);
	}
	alloc->probed_count += count && !probed->pauses;
	return count;
}

/* The length varies, so that a program's phases cannot keep step with the pauses. */
static void pause_uprobes(const struct alloc *alloc, struct probed_target *probed)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC);

	remove_uprobes(alloc, probed->uprobes);
	g_clear_pointer(&probed->uprobes, g_ptr_array_unref);
	probed->pauses = probed->pauses % UINT16_MAX + 1;
	probed->is_pause_open = true;
	probed->paused_until = now + PAUSE_TIME + hash_pair(now, 0) % PAUSE_TIME;
}

static void target_synced(void *state, struct target *target)
{
	struct alloc *alloc = state;
	const struct capture *capture = alloc->recorder->capture;
	const struct probed_target *probed = g_hash_table_lookup(alloc->targets, target);
	g_autoptr(GError) error = NULL;

	if (probed && (probed->uprobes || clock_now(CLOCK_MONOTONIC) < probed->paused_until))
		return;
	if (!target->is_included || capture_uprobes_must_wait(capture))
		return;

	const char *obstacle = allocation_obstacle(&target->runtimes);

	/* BPF must know the layout before the first hit. */
	if (!obstacle && !target->settings.probes.active)
		return;
	if (!obstacle && place_uprobes(alloc, target, &error))
		return;
	if (!obstacle && capture_uprobes_must_wait(capture))
		g_clear_pointer(&probed_of(alloc, target)->uprobes, g_ptr_array_unref);
	note_refusal(alloc, target, obstacle ? obstacle : error->message);
	if (target->runtimes.count && (error || !is_starting(target->process)))
		warn(alloc, target, obstacle ? obstacle : error->message);
}

static void warn_of_open_pause(const struct alloc *alloc, struct probed_target *probed)
{
	if (probed->is_pause_open)
		diagnostics_add(
			alloc->recorder->diagnostics, "warning", "", 0, "last pause",
			"the bytes of a process's last pause are missing, since no sample followed it; that is about 0.3 s of its allocations at most");
	probed->is_pause_open = false;
}

/* The report comes next, and its totals have only what has been settled. */
static void stop(void *state)
{
	FOR_EACH_VALUE (struct probed_target, probed, ((struct alloc *)state)->targets) {
		ledger_give_up(probed->ledger);
		warn_of_open_pause(state, probed);
	}
}

/* After a passing failure, a target without uprobes is tried again. */
static void target_reset(void *state, struct target *target, bool has_gone)
{
	struct alloc *alloc = state;
	struct probed_target *probed = g_hash_table_lookup(alloc->targets, target);

	if (!probed)
		return;
	if (has_gone) {
		warn_of_open_pause(alloc, probed);
		remove_uprobes(alloc, probed->uprobes);
		g_hash_table_remove(alloc->targets, target);
	} else if (probed->uprobes && !probed->uprobes->len) {
		g_clear_pointer(&probed->uprobes, g_ptr_array_unref);
	}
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

static void take_sample(void *state, struct target *target, const struct record *record,
			struct bytes section, struct pending_sample *sample)
{
	struct alloc *alloc = state;
	struct probed_target *probed = probed_of(alloc, target);
	const struct allocation *allocation = section.data;
	const GArray *frames = unwinder_frames(alloc->recorder->unwinder);

	if (allocation->pauses == probed->pauses)
		probed->is_pause_open = false;
	if (allocation->is_too_frequent && allocation->pauses == probed->pauses)
		pause_uprobes(alloc, probed);
	ledger_add_sample(probed->ledger, record, section, sample,
			  frames->len ? &g_array_index(frames, struct frame, 0) : NULL);
}

static void take_note(void *state, struct target *target, const struct record *record,
		      struct bytes section)
{
	ledger_add_note(probed_of(state, target)->ledger, record, section);
}

static void give_up(void *state, struct target *target)
{
	const struct probed_target *probed =
		g_hash_table_lookup(((struct alloc *)state)->targets, target);

	if (probed)
		ledger_give_up(probed->ledger);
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
	.take_record = take_note,
	.stop = stop,
	.flush = flush,
	.give_up = give_up,
	.report = report,
	.check_result = check_result,
	.close = close_alloc,
};
