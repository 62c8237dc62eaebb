/*
 * Erlang with +JPperf, which also turns frame pointers on. Each Erlang process has a stack of its
 * own on its heap, and leaves it for the scheduler's to call into C.
 */
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>

#include "bpf/abi/erlang.h"
#include "user/process/mappings.h"
#include "user/runtime/runtime.h"

#define JIT_MARKER "beamasm_codegen"

static bool is_named(const struct frame *frame, const char *name)
{
	return frame->code && g_str_has_suffix(frame->code->name, name);
}

static bool step_frame(void *state G_GNUC_UNUSED, struct unwinder *unwinder, struct cursor *cursor,
		       struct frame *frame, enum step *step)
{
	uint64_t pointer;

	if (frame->mapping->backing != BACKING_JIT || !frame->code)
		return false;
	/* A new process is given this to return to; it has called nothing. */
	if (!cursor->was_interrupted && strstr(frame->code->name, "erts_beamasm:normal_exit/0"))
		frame->source = FRAME_HIDDEN;
	if (!cursor_get(cursor, CPU_FP, &pointer)) {
		*step = STEP_FAILED;
	} else if (is_named(frame, "global::process_main") ||
		   (!pointer && !cursor->was_interrupted)) {
		*step = STEP_ROOT;
	} else {
		/* sp may be on the scheduler's stack, but the frame pointer never is. */
		if (!cursor->was_interrupted || pointer - cursor_sp(cursor) > MIB)
			cursor_set(cursor, CPU_SP, pointer);
		*step = code_stepper_step(unwinder_code_stepper(unwinder), cursor, frame, true);
	}
	return true;
}

static bool configure_probe(void *state G_GNUC_UNUSED, struct process *process,
			    struct probe_config *config)
{
	struct erlang_probe bounds = { .code_start = UINT64_MAX };

	FOR_EACH_MAPPING (mapping, &process->space) {
		if (mapping->backing != BACKING_JIT && !mapping_is_anonymous(mapping))
			continue;
		bounds.code_start = MIN(bounds.code_start, mapping->start);
		bounds.code_end = MAX(bounds.code_end, mapping->end);
	}
	memcpy(config, &bounds, sizeof(bounds));
	return jit_tables_count(process) && bounds.code_end;
}

/* Looks at the emulators of the installation that a launcher, ROOT/bin/NAME, belongs to. */
static bool has_jit(const char *launcher)
{
	g_autofree char *found = g_find_program_in_path(launcher);
	g_autofree char *path = found ? realpath(found, NULL) : NULL;

	if (!path)
		return false;

	g_autofree char *directory = g_path_get_dirname(path);
	g_autofree char *pattern = g_build_filename(directory, "../erts-*/bin/beam.smp", NULL);
	glob_t emulators = { 0 };
	bool all_have = !glob(pattern, 0, NULL, &emulators);

	for (size_t i = 0; all_have && i < emulators.gl_pathc; i++)
		all_have =
			file_contains(open(emulators.gl_pathv[i], O_PATH | O_CLOEXEC), JIT_MARKER);
	globfree(&emulators);
	return all_have;
}

/* An Erlang with no JIT refuses the flag, and a release may bring an Erlang of its own. */
static bool starts_erlang_with_jit(char *const *command)
{
	static const char *const tools[] = { "rebar3", "elixir", "iex", "mix", NULL };
	g_autofree char *name = g_path_get_basename(command[0]);

	if (command_mentions(command, "-emu_flavor") || command_mentions(command, "JPperf"))
		return false;
	if (!strcmp(name, "erl") || !strcmp(name, "escript"))
		return has_jit(command[0]);
	return g_strv_contains(tools, name) && has_jit("erl");
}

const struct runtime erlang_runtime = {
	.name = "erlang",
	.marker = JIT_MARKER,
	.naming_switch = "start Erlang with +JPperf true",
	.environment = {
		.variables = { { "ERL_AFLAGS", "+JPperf true" } },
		.suits = starts_erlang_with_jit,
		.writer_pattern = "/beam\\.[^/]*$",
		.flag = "JPperf",
		.variable_becomes_flag = true,
	},
	.step = step_frame,
	.configure_probe = configure_probe,
	.probe = PROBE_ERLANG,
};
