#include "user/profile/pattern.h"

/* PCRE counts steps anew at each place in a name, so the CPU time of all matches is bounded too. */
#define STEP_LIMIT "(*LIMIT_MATCH=2000000)"
#define BASE_TIME (2 * SECOND)
#define TIME_PER_NAME (MILLISECOND / 200)
#define MAX_MATCHED_SIZE (16 * KIB)

struct pattern {
	const char *option;
	GString *text;
	GPtrArray *regexes;
	int64_t time_left;
	bool has_given_up;
};

static struct pattern *pattern_new(const char *option)
{
	struct pattern *pattern = g_new0(struct pattern, 1);

	pattern->option = option;
	pattern->text = g_string_new(NULL);
	pattern->regexes = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
	pattern->time_left = BASE_TIME;
	return pattern;
}

/* As a class of letters, a marker such as [truncated] would match almost every name. */
static bool is_marker(const char *text)
{
	return g_regex_match_simple("^\\[[A-Za-z ,]{2,}\\]$", text, G_REGEX_RAW, 0);
}

bool pattern_add(struct pattern **pattern, const char *option, const char *text, GError **error)
{
	g_autofree char *limited =
		g_strconcat(STEP_LIMIT, is_marker(text) ? "\\Q" : "", text, NULL);
	g_autoptr(GError) problem = NULL;

	if (!*text)
		return fail(error, "%s needs a regular expression", option);

	GRegex *regex = g_regex_new(limited, G_REGEX_RAW, 0, &problem);

	/* GLib's message repeats the expression before the reason. */
	if (!regex)
		return fail(
			error,
			"%s '%s' is not a regular expression%s; put \\Q before a name to take it as it is",
			option, text, strrchr(problem->message, ':') ?: "");
	if (!*pattern)
		*pattern = pattern_new(option);
	g_string_append_printf((*pattern)->text, "%s%s", (*pattern)->regexes->len ? "|" : "", text);
	g_ptr_array_add((*pattern)->regexes, regex);
	return true;
}

void pattern_free(struct pattern *pattern)
{
	g_string_free(pattern->text, TRUE);
	g_ptr_array_unref(pattern->regexes);
	g_free(pattern);
}

const char *pattern_text(const struct pattern *pattern)
{
	return pattern->text->str;
}

static bool regex_matches(struct pattern *pattern, const GRegex *regex, const char *name)
{
	g_autoptr(GError) error = NULL;

	if (strstr(name, g_regex_get_pattern(regex) + strlen(STEP_LIMIT)))
		return true;

	uint64_t start = clock_now(CLOCK_THREAD_CPUTIME_ID);
	bool is_match = g_regex_match_full(regex, name, (gssize)strnlen(name, MAX_MATCHED_SIZE), 0,
					   0, NULL, &error);

	pattern->time_left +=
		(int64_t)TIME_PER_NAME - (int64_t)(clock_now(CLOCK_THREAD_CPUTIME_ID) - start);
	pattern->has_given_up = error || pattern->time_left < 0;
	return is_match;
}

bool pattern_matches(struct pattern *pattern, const char *name)
{
	for (guint i = 0; i < pattern->regexes->len && !pattern->has_given_up; i++) {
		if (regex_matches(pattern, pattern->regexes->pdata[i], name))
			return true;
	}
	return false;
}

bool pattern_check(const struct pattern *pattern, GError **error)
{
	return !pattern || !pattern->has_given_up ||
	       fail(error,
		    "%s '%s' takes too long to match; avoid a repeat inside a repeat, such as (a+)+",
		    pattern->option, pattern->text->str);
}
