#include "user/record/pipeline.h"

#include "tests/unit/profile/profiles.h"
#include "user/source/events.h"

/* A process with samples in generated code that no table has listed yet. */
static struct target *add_waiting(struct recorder *recorder, uint32_t pid, size_t count)
{
	struct process *process = process_table_find(recorder->processes, pid, 0, NULL);
	struct target *target = pipeline_target(recorder, process);
	struct frame frame = {
		.process = process,
		.mapping = mapping_new(
			&(struct mapping){ .end = MIB, .path = "//anon", .backing = BACKING_JIT }),
		.may_change = true,
	};
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(frame));
	struct unwound_sample unwound = {
		.frames = g_array_append_val(frames, frame),
		.thread = add_process(recorder->symbolizer->profile, pid, "process"),
		.count = 1,
	};
	struct pending_sample sample =
		pending_stacks_prepare(&target->samples, recorder->symbolizer, &unwound);

	while (count--)
		pending_stacks_add(&target->samples, recorder->symbolizer, &sample);
	mapping_unref(frame.mapping);
	return target;
}

static void take_empty_batch(struct recorder *recorder)
{
	struct capture_batch batch = { .time = SECOND,
				       .changes = g_ptr_array_new(),
				       .records = g_ptr_array_new() };

	pipeline_batch(recorder, g_memdup2(&batch, sizeof(batch)));
}

TEST_ROUNDS(too_many_waiting_samples_end_the_longest_wait, 2)
{
	struct recorder recorder = {
		.options.event = event_find("cpu"),
		.processes = process_table_new(true, NULL, pipeline_retire, &recorder),
		.targets = g_hash_table_new(NULL, NULL),
		.debug_names = debug_names_new(false, DWARF_OF_NONE),
		.diagnostics = diagnostics_new(),
	};

	recorder.hints = hints_new(recorder.diagnostics, &recorder.options);
	recorder.symbolizer =
		symbolizer_new(cpu_profile_new(), (struct kernel_namer){ 0 }, recorder.debug_names);

	/* No real process can have these pids. */
	const struct target *many = add_waiting(&recorder, INT32_MAX, 262000);
	const struct target *few = add_waiting(&recorder, INT32_MAX - 1, 144 + (size_t)round);

	take_empty_batch(&recorder);
	ck_assert_uint_eq(many->samples.waiting->len, round ? 0 : 262000);
	ck_assert_uint_eq(many->samples.counted.tally.unnamed, round ? 262000 : 0);
	ck_assert_uint_eq(few->samples.counted.tally.samples, 0);
	process_table_free(recorder.processes);
	profile_free(symbolizer_finish(recorder.symbolizer, 0));
	debug_names_free(recorder.debug_names);
	hints_free(recorder.hints);
	diagnostics_free(recorder.diagnostics);
	g_hash_table_unref(recorder.targets);
}
