#include "user/cli/quantities.h"

#define MAX_QUANTITY 1e19
#define MAX_DURATION (1000000000 * SECOND)

struct unit {
	const char *suffix;
	uint64_t factor;
};

static uint64_t quantity_in(const char *text, const struct unit *units)
{
	size_t digits = strspn(text, "0123456789.");
	char *end = NULL;
	double number = g_ascii_strtod(text, &end);

	for (; digits && end == text + digits && units->suffix; units++) {
		if (!g_ascii_strcasecmp(end, units->suffix) &&
		    number * (double)units->factor <= MAX_QUANTITY)
			return (uint64_t)(number * (double)units->factor);
	}
	return 0;
}

uint64_t duration_in(const char *text)
{
	static const struct unit units[] = {
		{ "", SECOND },	      { "s", SECOND },	      { "ms", MILLISECOND },
		{ "m", 60 * SECOND }, { "h", 3600 * SECOND }, { "d", 86400 * SECOND },
		{ NULL, 0 }
	};

	return quantity_in(text, units);
}

uint64_t size_in(const char *text)
{
	static const struct unit units[] = { { "", 1 },	    { "b", 1 },	    { "k", KIB },
					     { "kb", KIB }, { "kib", KIB }, { "m", MIB },
					     { "mb", MIB }, { "mib", MIB }, { "g", GIB },
					     { "gb", GIB }, { "gib", GIB }, { NULL, 0 } };

	return quantity_in(text, units);
}

bool take_duration(uint64_t *duration, const char *text, GError **error)
{
	*duration = duration_in(text);
	return (*duration && *duration <= MAX_DURATION) ||
	       fail(error, "'%s' is not a duration; try 30, 0.5, 90s or 2m", text);
}

/* GLib wants the whole of a date and a time. */
static GDateTime *date_time_in(const char *text)
{
	g_autoptr(GTimeZone) zone = g_time_zone_new_local();
	g_autoptr(GDateTime) now = g_date_time_new_now(zone);
	g_autofree char *today = g_date_time_format(now, "%F ");
	g_autoptr(GString) whole = g_string_new(text);

	if (g_pattern_match_simple("??:??*", text))
		g_string_prepend(whole, today);
	if (whole->len == strlen("2001-02-03"))
		g_string_append(whole, " 00:00");
	if (g_regex_match_simple("^.{13}:\\d\\d($|[^:])", whole->str, 0, 0))
		g_string_insert(whole, strlen("2001-02-03 04:05"), ":00");
	return g_date_time_new_from_iso8601(whole->str, zone);
}

/* Samples have whole microseconds, and a double holds today's UNIX time to a fourth of one. */
static uint64_t nearest_microsecond(uint64_t time)
{
	return (time + MICROSECOND / 2) / MICROSECOND * MICROSECOND;
}

bool take_time(struct given_time *given, const char *text, GError **error)
{
	g_autoptr(GDateTime) time = date_time_in(text);
	uint64_t duration =
		nearest_microsecond(duration_in(text + (*text && strchr("@+-", *text))));
	bool is_bare = duration && g_ascii_isdigit(text[strlen(text) - 1]);
	uint64_t now = clock_now(CLOCK_REALTIME);

	given->is_from_start =
		*text == '+' &&
		(duration || g_regex_match_simple("^.0+(\\.0*)?(m?s|m)?$", text, 0, 0));
	if (time)
		given->time = date_time_ns(time);
	else if (given->is_from_start || (is_bare && duration >= FIRST_UNIX_TIME))
		given->time = duration;
	else if ((duration && !is_bare) || !strcmp(text, "now"))
		given->time = now - MIN(now, duration);
	else
		return fail(
			error,
			"'%s' is not a time; try 10m for ten minutes ago, +12.5s from the start, 14:30, or 2030-01-31T14:30:00Z",
			text);
	return true;
}
