#include "user/cli/narrowed.h"

#include <inttypes.h>

#include "resolve/base/printable.h"
#include "user/profile/summary.h"

static void append_option(GString *text, const char *option, const struct pattern *pattern)
{
	if (pattern)
		g_string_append_printf(text, "%s '%s' ", option, pattern_text(pattern));
}

static void append_kept(GString *text, const struct profile *part, const struct profile *whole)
{
	g_string_append_printf(text, "%.1f%% (%" PRIu64 " of %" PRIu64 " samples)",
			       percent(part->sums.value, whole->sums.value), part->sums.count,
			       whole->sums.count);
}

static char *note_of(const struct narrowed *narrowed, const struct narrowing *narrowing,
		     const struct profile *profile, const struct profile *before)
{
	g_autoptr(GString) text = g_string_new(NULL);

	append_option(text, "--focus", narrowing->focus);
	append_option(text, "--ignore", narrowing->ignore);
	append_option(text, "--thread", narrowing->thread);
	g_string_append(text, narrowing->labels ? label_filter_text(narrowing->labels) : "");
	g_string_append(text, "kept ");
	if (before) {
		append_kept(text, narrowed->before, before);
		g_string_append(text, " before and ");
	}
	append_kept(text, narrowed->profile, profile);
	g_string_append(text, before ? " after" : "");
	g_string_append(text, narrowed->profile->sums.count ? "; shares are of that part" : "");
	return printable(text->str);
}

/* A diff matches a function by its neighbours in the source, whether or not they were kept. */
static void add_all_functions(struct profile *part, const struct profile *whole)
{
	for (uint32_t i = 0; i < intern_table_count(&whole->functions); i++)
		profile_add_function(part, *profile_function(whole, i));
}

bool narrowed_init(struct narrowed *narrowed, const struct narrowing *narrowing,
		   const struct profile *profile, const struct profile *before, GError **error)
{
	*narrowed = (struct narrowed){ 0 };
	if (narrowing->labels &&
	    !label_filter_check_keys(narrowing->labels, profile, before, error))
		return false;
	narrowed->profile = profile_narrowed(profile, narrowing, error);
	if (narrowed->profile && before)
		narrowed->before = profile_narrowed(before, narrowing, error);
	if (!narrowed->profile || (before && !narrowed->before)) {
		narrowed_clear(narrowed);
		return false;
	}
	if (before) {
		add_all_functions(narrowed->profile, profile);
		add_all_functions(narrowed->before, before);
	}
	if (narrowing_drops_samples(narrowing))
		narrowed->note = note_of(narrowed, narrowing, profile, before);
	return true;
}

void narrowed_clear(struct narrowed *narrowed)
{
	g_clear_pointer(&narrowed->profile, profile_free);
	g_clear_pointer(&narrowed->before, profile_free);
	g_clear_pointer(&narrowed->note, g_free);
}
