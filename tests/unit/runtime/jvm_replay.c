#include "tests/unit/runtime/jvm_replay.h"

#include "user/process/memory.h"

struct snapshot replay_snapshot(const struct replay_sample *sample, uint64_t time)
{
	struct snapshot snapshot = {
		.moment.time = time,
		.stack = { { sample->registers[CPU_SP], sample->stack_size, sample->stack, NULL } },
		.code = { sample->registers[CPU_PC] - REPLAY_CODE_SIZE / 2, REPLAY_CODE_SIZE,
			  sample->code, NULL },
	};

	memcpy(snapshot.registers, sample->registers, sizeof(snapshot.registers));
	return snapshot;
}

static void prepend_frame(GString *text, const struct frame *frame)
{
	if (frame->source != FRAME_RUNTIME && frame->source != FRAME_HIDDEN)
		g_string_prepend(text, ";?");
	for (size_t i = 0; frame->source == FRAME_RUNTIME && i < frame->site->depth; i++) {
		const struct source_function *function = &frame->site->functions[i];
		g_autofree char *name = g_strdup_printf(
			";%s:%u[%s]", function->name, function->line,
			i + 1 < frame->site->depth ? "inlined" : frame->site->tier->name);

		g_string_prepend(text, name);
	}
}

/* What BPF would have read, unless the test has chosen something else. */
static struct snapshot with_probe(struct jvm *jvm, struct snapshot snapshot)
{
	static uint32_t unloads;

	if (snapshot.probed[PROBE_HOTSPOT].data || !jvm_prepare(jvm))
		return snapshot;
	unloads = jvm->sample_epoch;
	process_read(jvm->process, jvm->unload_counter, &unloads, sizeof(unloads));
	snapshot.probed[PROBE_HOTSPOT] = (struct bytes){ &unloads, sizeof(unloads) };
	return snapshot;
}

char *replay_walk(struct jvm *jvm, const struct snapshot *snapshot, uint64_t *end)
{
	struct unwinder *unwinder = unwinder_new();
	struct snapshot probed = with_probe(jvm, *snapshot);
	struct cursor cursor = cursor_start(jvm->process, &probed);
	struct mapping code_cache = { .end = UINT64_MAX, .backing = BACKING_JIT };
	GString *text = g_string_new(NULL);
	enum step step = STEP_CALLER;
	bool is_whole = false;

	jvm_begin_sample(jvm, &probed);
	/* A test may have used up the reads beforehand. */
	if (!process_is_out_of_reads(jvm->process))
		process_limit_reads(jvm->process);
	for (int depth = 0; step == STEP_CALLER && !is_whole && depth < MAX_STACK_DEPTH; depth++) {
		struct frame frame = { .process = jvm->process,
				       .address = cursor_pc(&cursor) - !cursor.was_interrupted,
				       .mapping = &code_cache };
		bool is_last = cursor_pc(&cursor) == jvm->call_stub_return;

		if (!jvm_step(jvm, unwinder, &cursor, &frame, &step))
			break;
		unwinder_add_frame(unwinder, &frame);
		is_whole = is_last && step == STEP_CALLER;
	}
	process_unlimit_reads(jvm->process);
	for (guint i = 0; i < unwinder_frames(unwinder)->len; i++)
		prepend_frame(text, &g_array_index(unwinder_frames(unwinder), struct frame, i));
	g_string_prepend(text, is_whole ? "[whole]" : "[truncated]");
	if (end)
		*end = cursor_sp(&cursor);
	unwinder_free(unwinder);
	return g_string_free(text, FALSE);
}
