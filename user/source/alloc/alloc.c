#include "user/source/alloc/alloc.h"

#include "resolve/names/jit_names.h"
#include "user/source/alloc/uprobe_places.h"

#define UNKNOWN_CLASS_NAME "[unknown class]"
#define START_UP_TIME (2 * SECOND)

/* What is said of a known runtime is of more use than what is said of its launcher. */
static void note_refusal(struct recorder *recorder, const struct target *target, const char *reason)
{
	const struct runtime *runtime = runtime_set_main(&target->runtimes);
	bool has_hooks = runtime && runtime->hooks;

	if (recorder->refusal && !has_hooks)
		return;
	g_free(recorder->refusal);
	recorder->refusal = g_strdup_printf("cannot sample the allocations of pid %u: %s",
					    target->process->pid, reason);
}

static bool is_starting(const struct process *process)
{
	return process_age(process) < START_UP_TIME;
}

bool allocations_check_targets(struct recorder *recorder, GError **error)
{
	struct hook_place places[MAX_HOOKS];
	GHashTableIter iterator;
	struct target *target;

	g_hash_table_iter_init(&iterator, recorder->targets);
	while (g_hash_table_iter_next(&iterator, (void **)&target, NULL)) {
		const char *obstacle = allocation_obstacle(&target->runtimes);
		g_autoptr(GError) problem = NULL;

		if (obstacle ? is_starting(target->process)
			     : allocation_hooks_find(&target->runtimes, places, &problem))
			return true;
		note_refusal(recorder, target, obstacle ? obstacle : problem->message);
	}
	return !recorder->refusal || fail(error, "%s", recorder->refusal);
}

bool allocations_check_result(const struct recorder *recorder, GError **error)
{
	struct capture_totals totals = capture_totals(recorder->capture);

	if (totals.hooks_share_stack)
		return fail(
			error,
			"no allocations were sampled, as this kernel lets threads share a uprobe's stack, which could crash it; use another kernel, and report this one's version");
	if (recorder->hooked_count == 1 && totals.pid_with_unfound_buffer)
		return fail(error, UNFOUND_BUFFER_TEXT);
	if (recorder->hooked_count)
		return true;
	return fail(
		error, "%s",
		recorder->refusal
			? recorder->refusal
			: "no HotSpot or Node process ran, so no allocations were sampled; give the target work, or record for longer");
}

static void warn(struct recorder *recorder, const struct target *target, const char *reason)
{
	g_autofree char *text = g_strconcat("its allocations are missing: ", reason, NULL);

	diagnostics_add(recorder->diagnostics, "warning", target->process->facts.name,
			target->process->pid, text, text);
}

static bool place_hooks(struct target *target, struct capture *capture, GError **error)
{
	struct hook_place places[MAX_HOOKS];
	size_t count = allocation_hooks_find(&target->runtimes, places, error);

	for (size_t i = 0; i < count; i++) {
		target->hooks[i] = capture_hook(capture, &target->key,
						target->runtimes.instances[0].file->elf->fd,
						places[i].offset, places[i].kind, error);
		if (!target->hooks[i]) {
			target_unhook(target, capture);
			return false;
		}
	}
	return count;
}

void allocations_hook(struct recorder *recorder, struct target *target)
{
	g_autoptr(GError) error = NULL;

	if (target->has_tried_hooks || !target->is_included)
		return;
	if (capture_hooks_must_wait(recorder->capture))
		return;

	const char *obstacle = allocation_obstacle(&target->runtimes);

	/* BPF must know the layout before the first hit. */
	if (!obstacle && target->settings.probe.kind == PROBE_NONE &&
	    !target->settings.probe.hotspot.class_name)
		return;
	if (!obstacle) {
		target->has_tried_hooks = true;
		if (place_hooks(target, recorder->capture, &error)) {
			recorder->hooked_count++;
			return;
		}
		target->has_tried_hooks = !capture_hooks_must_wait(recorder->capture);
	}
	note_refusal(recorder, target, obstacle ? obstacle : error->message);
	if (target->runtimes.count && (error || !is_starting(target->process)))
		warn(recorder, target, obstacle ? obstacle : error->message);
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

void allocations_trim(GArray *frames)
{
	for (guint i = 0; i < frames->len; i++) {
		if (is_in_program(&g_array_index(frames, struct frame, i))) {
			g_array_remove_range(frames, 0, i);
			return;
		}
	}
}

static void add_with_class(struct recorder *recorder, struct target *target,
			   struct pending_sample *pending, const char *class, uint64_t object_size)
{
	struct symbolizer *symbolizer = recorder->symbolizer;
	struct sample *sample = &pending->sample;

	sample->stack =
		profile_add_call(symbolizer->profile, sample->stack,
				 symbolize_marker(symbolizer, class ? class : UNKNOWN_CLASS_NAME));
	if (object_size)
		sample->objects = MAX((sample->value + object_size / 2) / object_size, 1);
	pending_stacks_add(&target->samples, symbolizer, pending);
}

static char *name_class(const struct target *target, const struct sampled_class *class)
{
	const struct runtime_instance *main = &target->runtimes.instances[0];

	return target->runtimes.count && main->runtime->name_class
		       ? main->runtime->name_class(main->state, class)
		       : NULL;
}

static uint64_t key_of(const struct sample_event *event)
{
	return hash_pair(event->tid, event->allocation.allocator);
}

void allocations_add(struct recorder *recorder, struct target *target,
		     const struct sample_event *event, struct pending_sample *sample)
{
	uint64_t size = MAX(event->allocation.object_size, 1);

	if ((event->flags & SAMPLE_TOO_FREQUENT) && target->hooks[0]) {
		target_unhook(target, recorder->capture);
		warn(recorder, target,
		     "probing was stopped, as a thread needed a new buffer over 25,000 times in a second of CPU time; give it larger buffers, and do not use -XX:-UseTLAB or a heap profiler");
	}
	if (!(event->flags & SAMPLE_AWAITS_CLASS)) {
		g_autofree char *class =
			name_class(target, &(struct sampled_class){ .name = event->class_name });

		add_with_class(recorder, target, sample, class, size);
		return;
	}

	struct pending_sample *earlier = pending_stacks_held(&target->samples, key_of(event));

	if (earlier)
		add_with_class(recorder, target, earlier, NULL, 0);
	sample->sample.objects = MAX(sample->sample.value / size, 1);
	pending_stacks_hold(&target->samples, key_of(event), sample);
}

void allocations_take_class(struct recorder *recorder, struct target *target,
			    const struct sample_event *event)
{
	struct pending_sample *sample = pending_stacks_held(&target->samples, key_of(event));

	if (!sample || sample->moment.time != event->allocation.sampled_at)
		return;

	g_autofree char *class =
		name_class(target, &(struct sampled_class){ "", event->allocation.v8_class });

	add_with_class(recorder, target, sample, class, event->allocation.object_size);
	g_hash_table_remove(target->samples.held, GSIZE_TO_POINTER(key_of(event)));
}

void allocations_give_up(struct recorder *recorder, struct target *target)
{
	struct pending_sample *sample;
	GHashTableIter iterator;

	g_hash_table_iter_init(&iterator, target->samples.held);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&sample))
		add_with_class(recorder, target, sample, NULL, 0);
}
