#include "resolve/base/clocks.h"

#include <glib.h>
#include <stdbool.h>

/* Each line is "CLOCK SECONDS NANOSECONDS". */
static uint64_t offset_of(const char *text, const char *clock)
{
	char *rest = text ? strstr(text, clock) : NULL;

	if (!rest)
		return 0;

	uint64_t seconds = (uint64_t)g_ascii_strtoll(rest + strlen(clock), &rest, 10);

	return seconds * SECOND + g_ascii_strtoull(rest, NULL, 10);
}

struct clock_offsets parse_clock_offsets(const char *text)
{
	return (struct clock_offsets){ .monotonic = offset_of(text, "monotonic"),
				       .boottime = offset_of(text, "boottime") };
}

/* The file is about the process's children. Before Linux 6.1, exec did not join their namespace. */
static bool shares_clocks_with_children(void)
{
	g_autofree char *own = g_file_read_link("/proc/self/ns/time", NULL);
	g_autofree char *children = g_file_read_link("/proc/self/ns/time_for_children", NULL);

	return !g_strcmp0(own, children);
}

const struct clock_offsets *own_clock_offsets(void)
{
	static struct clock_offsets offsets;
	static gsize is_known;

	if (g_once_init_enter(&is_known)) {
		g_autofree char *text = NULL;

		if (shares_clocks_with_children())
			g_file_get_contents("/proc/self/timens_offsets", &text, NULL, NULL);
		offsets = parse_clock_offsets(text);
		g_once_init_leave(&is_known, 1);
	}
	return &offsets;
}

uint64_t timespec_ns(struct timespec time)
{
	return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

uint64_t clock_now(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	if (clock == CLOCK_MONOTONIC)
		return timespec_ns(now) - own_clock_offsets()->monotonic;
	if (clock == CLOCK_BOOTTIME)
		return timespec_ns(now) - own_clock_offsets()->boottime;
	return timespec_ns(now);
}
