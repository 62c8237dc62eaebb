#include "user/record/advice.h"

static const char *const fixed_advice[CAUSE_COUNT] = {
	[TRUNCATED_RING_FULL] = RING_ADVICE,
	[TRUNCATED_TOO_DEEP] =
		"its stacks are deeper than the 256 KiB or 4,096 frames that jitprof follows; the frames that are shown are right",
	[TRUNCATED_UNREAD] =
		"a part of its stacks could not be copied, as when it is swapped out or is not the thread's own",
	[TRUNCATED_NO_UNWIND_INFO] =
		"the frame after [truncated] needs unwind information or a frame pointer",
	[TRUNCATED_IN_RUNTIME] =
		"the frame after [truncated] was not laid out as usual, as while its runtime rebuilds it; no option changes that",
	[TRUNCATED_FRAME_POINTERS] =
		"--unwind fp needs a frame pointer in every function; record without it",
	[TRUNCATED_OFF_STACK] =
		"the callers of its virtual threads were still on the heap, where jitprof does not follow them; no option changes that",
	[TRUNCATED_32_BIT] = "it is a 32-bit process, of which jitprof shows only the leaf frame",
	[TRUNCATED_KERNEL] = "its kernel stacks are deeper than jitprof copies",
	[UNNAMED_RING_FULL] = RING_ADVICE,
	[UNNAMED_AMBIGUOUS] =
		"its table gave that code more than one name, or was rewritten, or grew faster than jitprof could read it",
};

/* Generated code has no name: its runtime lacks a switch, or else leaves some code out. */
static char *advice_for_unnamed_code(const struct runtime_set *runtimes,
				     const struct process *process)
{
	const struct runtime *runtime = runtime_set_main(runtimes);
	bool is_its_code =
		runtime && (!runtime->generates_code_only_for_table || jit_tables_count(process));
	char *lacking = is_its_code && !runtime->generates_code_only_for_table
				? runtime_set_advise(runtimes, process)
				: NULL;

	if (lacking)
		return lacking;
	if (is_its_code && runtime->cause_of_gaps)
		return g_strdup(runtime->cause_of_gaps);
	if (is_its_code && runtime_set_reads_names(runtimes) && !jit_tables_count(process))
		return g_strdup_printf("not all of its code can be named from its memory; %s",
				       runtime->naming_switch);
	return g_strdup(jit_tables_count(process) ? "its table does not list that code"
						  : UNKNOWN_RUNTIME_ADVICE);
}

char *advice_for_cause(enum cause cause, const struct runtime_set *runtimes,
		       const struct process *process)
{
	return fixed_advice[cause] ? g_strdup(fixed_advice[cause])
				   : advice_for_unnamed_code(runtimes, process);
}

char *advice_for_interpreter(const struct interpreter *interpreter,
			     const struct runtime_set *runtimes, const struct process *process)
{
	for (size_t i = 0; i < runtimes->count; i++) {
		const struct runtime_instance *instance = &runtimes->instances[i];

		if (strcmp(instance->runtime->name, interpreter->runtime) != 0)
			continue;
		if (!has_listed_code(process))
			return g_strdup_printf(
				"its stacks show the interpreter but not its functions; %s",
				runtime_naming_switch(instance));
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
