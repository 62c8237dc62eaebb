#include "user/format/stats/stats.h"

#include <inttypes.h>

#include "user/profile/summary.h"

void stats_write(const struct profile *profile, const struct render_options *options G_GNUC_UNUSED,
		 GString *out)
{
	struct summary summary = summary_of(profile);
	const struct {
		const char *name;
		uint64_t value;
	} counters[] = {
		{ "samples", summary.total.samples },
		{ "taken", profile->quality.taken },
		{ "lost", profile->quality.lost },
		{ "degraded", profile->quality.degraded },
		{ "truncated", summary.total.truncated },
		{ "ambiguous", profile->quality.ambiguous },
		{ "unnamed", summary.total.unnamed },
		{ "inexact", summary.total.inexact },
		{ "skipped_entries", profile->quality.skipped_entries },
		{ "processes", summary.processes->len },
		{ "duration_ns", profile->duration },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(counters); i++)
		g_string_append_printf(out, "%s\n  \"%s\": %" PRIu64, i ? "," : "{",
				       counters[i].name, counters[i].value);
	if (summary.total.merged)
		g_string_append_printf(out, ",\n  \"merged\": %" PRIu64, summary.total.merged);
	for (enum cause cause = CAUSE_NONE + 1; cause < CAUSE_COUNT; cause++) {
		if (profile->quality.by_cause[cause])
			g_string_append_printf(out, ",\n  \"%s\": %" PRIu64, cause_name(cause),
					       profile->quality.by_cause[cause]);
	}
	g_string_append(out, "\n}\n");
	summary_clear(&summary);
}

const struct format stats_format = {
	.name = "stats",
	.takes_whole_heap = true,
	.write = stats_write,
};
