#include "user/cli/option_checks.h"

#include "user/cli/outputs.h"
#include "user/profile/call_tree.h"
#include "user/record/source.h"

static bool check_sampling(const struct options *options, GError **error)
{
	const struct event *event = options->record.event;
	const struct format *with_code = outputs_format_needing(options, FORMAT_NEEDS_CODE);
	const struct format *with_heap = outputs_format_needing(options, FORMAT_NEEDS_HEAP);
	const struct format *with_retainers =
		outputs_format_needing(options, FORMAT_NEEDS_RETAINERS);

	if (options->record.takes_native && !options->takes_all)
		return fail(error, "--native is for -a; other targets have every process already");
	if (options->leaves_environment && !options->command)
		return fail(error, "--no-env is for a command that jitprof starts, after --");
	if ((options->rendering.split & SPLIT_STATE) && !event->source->has_states)
		return fail(error, "--split state is about wall time; add -e wall");
	if (options->record.finds_retainers && !event->source->enters_targets)
		return fail(error, "--retainers is about live objects; add -e heap");
	if (with_heap && !event->source->enters_targets)
		return fail(error, "-f %s is about live objects; add -e heap%s", with_heap->name,
			    with_retainers ? " --retainers" : "");
	if (with_retainers && !options->record.finds_retainers)
		return fail(error, "-f %s takes a search that pauses the target; add --retainers",
			    with_retainers->name);
	if (event->source->enters_targets && options->takes_all)
		return fail(
			error,
			"-e %s runs code inside its targets, so it is not for -a; name them with -p",
			event->name);
	if (event->source->has_no_instructions && (options->record.keeps_code || with_code))
		return fail(error, "-e %s samples no instructions, so it has no use for %s%s",
			    event->name, options->record.keeps_code ? "--asm" : "-f ",
			    options->record.keeps_code ? "" : with_code->name);
	return true;
}

bool options_check_effect(const struct options *options, unsigned int groups, GError **error)
{
	return !(groups & OPTIONS_SAMPLING) || check_sampling(options, error);
}
