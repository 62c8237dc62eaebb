#include "user/record/advice.h"

static const char *const fixed_advice[CAUSE_COUNT] = {
	[TRUNCATED_RING_FULL] = RING_ADVICE,
	[TRUNCATED_TOO_DEEP] =
		"its stacks are deeper than jitprof follows, so their outer frames are missing; no option changes that",
	[TRUNCATED_UNREADABLE_FILE] = "the file of the frame after [truncated] could not be read",
	[TRUNCATED_UNKNOWN_MAPPING] =
		"its code was in no mapping that jitprof knew of, as when a process ends before it is looked at",
	[TRUNCATED_THREAD_WOKE] =
		"its threads woke while their stacks were being copied; no option changes that",
	[TRUNCATED_NO_UNWIND_INFO] =
		"the frame after [truncated] needs unwind information or a frame pointer",
	[TRUNCATED_IN_RUNTIME] =
		"the frame after [truncated] was not laid out as usual, as while its runtime rebuilds it; no option changes that",
	[TRUNCATED_FRAME_POINTERS] =
		"--unwind fp needs a frame pointer in every function; record without it",
	[TRUNCATED_OTHER_STACK] =
		"the callers were on another stack of its runtime's, which jitprof does not copy; no option changes that",
	[TRUNCATED_VIRTUAL_THREAD] =
		"the callers of its virtual threads were on the heap, and its runtime may have been moving them; no option changes that",
	[TRUNCATED_32_BIT] = "it is a 32-bit process, of which jitprof shows only the leaf frame",
	[TRUNCATED_KERNEL] = "its kernel stacks are deeper than jitprof copies",
	[UNNAMED_RING_FULL] = RING_ADVICE,
	[UNNAMED_AMBIGUOUS] =
		"its table gave that code more than one name, or may be an earlier process's, or grew faster than jitprof could read it",
};

/* Generated code has no name: its runtime lacks a switch, or else leaves some code out. */
static char *advice_for_unnamed_code(const struct runtime_set *runtimes,
				     const struct process *process)
{
	const struct runtime *runtime = runtime_set_main(runtimes);
	bool has_table = jit_tables_count(process);
	const char *plain =
		has_table ? "its table does not list that code" : UNKNOWN_RUNTIME_ADVICE;

	if (!runtime)
		return g_strdup(plain);

	char *lacking = runtime_set_advise(runtimes, process);

	if (lacking)
		return lacking;
	if (runtime->unnamed_frame_hint)
		return g_strdup(runtime->unnamed_frame_hint);
	if (runtime_set_reads_names(runtimes) && !has_table)
		return g_strdup_printf("not all of its code can be named from its memory; %s",
				       runtime->naming_switch);
	return g_strdup(plain);
}

char *advice_for_cause(enum cause cause, const struct runtime_set *runtimes,
		       const struct process *process)
{
	return fixed_advice[cause] ? g_strdup(fixed_advice[cause])
				   : advice_for_unnamed_code(runtimes, process);
}

static char *advice_for_planned_reads(const struct runtime_instance *instance,
				      const struct process *process)
{
	const char *refusal = instance->runtime->why_unreadable(instance->state);

	if (!refusal)
		return g_strdup(
			"its functions could not be read in those samples, as in a process's first ones or with --unwind fp");
	if (has_listed_code(process))
		return g_strdup_printf("%s, and its table does not name all that it interprets",
				       refusal);
	return g_strdup_printf("its stacks show the interpreter but not its functions; %s; %s",
			       refusal, instance->runtime->naming_switch);
}

char *advice_for_interpreter(const struct interpreter *interpreter,
			     const struct runtime_set *runtimes, const struct process *process)
{
	for (size_t i = 0; i < runtimes->count; i++) {
		const struct runtime_instance *instance = &runtimes->instances[i];

		if (strcmp(instance->runtime->name, interpreter->runtime) != 0)
			continue;
		if (instance->runtime->plan_reads)
			return advice_for_planned_reads(instance, process);
		if (!has_listed_code(process) || interpreter->needs_whole_switch)
			return g_strdup_printf(
				"its stacks show the interpreter but not its functions; %s",
				instance->runtime->naming_switch);
		return g_strdup_printf(
			"they were in %s functions that ran in the interpreter, which its table does not name",
			interpreter->language);
	}
	return g_strdup_printf(
		"its stacks show the interpreter but not its functions; jitprof cannot name those of %s",
		interpreter->language);
}

char *advice_for_inexact(const struct runtime_set *runtimes, bool has_asked_for_precision)
{
	const struct runtime *runtime = runtime_set_main(runtimes);

	if (!runtime || !runtime->precision_switch)
		return NULL;
	if (has_asked_for_precision ||
	    (runtime->is_precise && runtime->is_precise(runtimes->instances[0].state)))
		return g_strdup(
			"code that was compiled before --precise took effect stays inexact until it is compiled again");
	return g_strdup(runtime->precision_switch);
}
