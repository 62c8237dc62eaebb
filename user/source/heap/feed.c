#include "user/source/heap/feed.h"

#include "user/process/program_name.h"

static const char *name_of(struct target *target)
{
	program_name_update(target->process, target->process->facts.name, target->name);
	return target->name;
}

void say_of_target(struct recorder *recorder, struct target *target, const char *kind,
		   const char *text)
{
	diagnostics_add(recorder->diagnostics, kind, name_of(target), target->process->pid, text,
			text);
}

static void say(struct heap_feed *feed, const char *kind, const char *text)
{
	const struct target_feed *whole = (struct target_feed *)feed;

	say_of_target(whole->recorder, whole->target, kind, text);
}

static uint32_t add_thread(const struct target_feed *feed, const struct sampled_object *object)
{
	struct target *target = feed->target;
	const struct process *process = target->process;
	const struct runtime *runtime = runtime_set_main(&target->runtimes);
	struct thread thread = {
		.pid = process->pid,
		.tid = object->tid ?: process->pid,
		.name = object->thread_name ?: target->name,
		.runtime = runtime ? runtime->name : NULL,
	};

	target_update_service(target, &feed->recorder->options, clock_now(CLOCK_MONOTONIC), false);
	return target_add_thread(target, feed->recorder->symbolizer, thread);
}

static uint32_t add_stack(const struct target_feed *feed, const struct sampled_object *object)
{
	struct symbolizer *symbolizer = feed->recorder->symbolizer;
	struct profile *profile = symbolizer->profile;
	uint32_t stack = EMPTY_STACK;

	if (object->is_truncated) {
		stack = profile_add_call(profile, stack, symbolizer->truncated);
		profile->quality.by_cause[TRUNCATED_TOO_DEEP]++;
	}
	for (size_t i = object->depth; i-- > 0;) {
		struct frame frame = { .source = FRAME_RUNTIME,
				       .process = feed->target->process,
				       .site = object->frames[i] };

		stack = profile_add_call(profile, stack, symbolize_frame(symbolizer, &frame));
	}
	if (!object->class)
		return stack;
	return profile_add_call(profile, stack, symbolize_marker(symbolizer, object->class));
}

static void add_birth(struct heap_feed *feed, const struct sampled_object *object)
{
	const struct target_feed *whole = (struct target_feed *)feed;
	struct birth birth = object->birth;

	if (heap_followed(feed->profile, feed->process, object->id))
		return;
	birth.stack = add_stack(whole, object);
	birth.thread = add_thread(whole, object);
	heap_note_birth(feed->profile, feed->process, object->id, birth);
	whole->recorder->sample_count++;
}

void target_feed_init(struct target_feed *feed, struct recorder *recorder, struct target *target)
{
	struct profile *profile = recorder->symbolizer->profile;

	name_of(target);
	*feed = (struct target_feed){
		.feed = { .profile = profile,
			  .process = heap_add_process(profile->heap, target->process->pid),
			  .add_birth = add_birth,
			  .say = say },
		.recorder = recorder,
		.target = target,
	};
}
