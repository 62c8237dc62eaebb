#include "user/profile/weights.h"

#include <inttypes.h>

#include "resolve/base/printable.h"

/* Some tools round the period, but not the values. */
#define ROUNDING_PARTS 100000

static bool is_count_of_periods(const struct sample *sample, uint64_t period)
{
	uint64_t expected;

	return !__builtin_mul_overflow(sample->count, period, &expected) &&
	       MAX(expected, sample->value) - MIN(expected, sample->value) <=
		       expected / ROUNDING_PARTS;
}

bool profile_weighs_samples(const struct profile *profile)
{
	bool is_time = profile->is_thread_time;

	if (!is_time && strcmp(profile->value_type, "samples") != 0)
		return false;
	for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
		if (!is_count_of_periods(profile_sample(profile, i), is_time ? profile->period : 1))
			return false;
	}
	return true;
}

static char *unit_of_values(const struct profile *profile)
{
	bool is_count = !*profile->value_unit || !strcmp(profile->value_unit, "count");
	g_autofree char *unit =
		is_count ? g_strdup(profile->value_type)
			 : g_strconcat(profile->value_unit, " of ", profile->value_type, NULL);

	return printable(unit);
}

char *weight_unit(const struct profile *profile)
{
	return profile_weighs_samples(profile) ? g_strdup("samples") : unit_of_values(profile);
}

char *size_text(uint64_t bytes)
{
	/* GLib puts a no-break space before the unit. */
	g_autofree char *typeset = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);

	return g_str_to_ascii(typeset, "C");
}

static char *time_text(uint64_t nanoseconds)
{
	if (nanoseconds < SECOND)
		return g_strdup_printf("%.3g ms", (double)nanoseconds / MILLISECOND);
	return g_strdup_printf("%.2f s", (double)nanoseconds / SECOND);
}

char *total_weight(const struct profile *profile)
{
	uint64_t total = profile->sums.value;
	bool is_time = !strcmp(profile->value_unit, "nanoseconds");

	if (is_time || !strcmp(profile->value_unit, "bytes")) {
		g_autofree char *amount = is_time ? time_text(total) : size_text(total);
		g_autofree char *type = printable(profile->value_type);

		return g_strconcat(amount, " of ", type, NULL);
	}

	g_autofree char *unit = unit_of_values(profile);

	return g_strdup_printf("%" PRIu64 " %s", total, unit);
}

void write_total_weight(const struct profile *profile, GString *out)
{
	if (profile_weighs_samples(profile))
		return;

	g_autofree char *total = total_weight(profile);

	g_string_append_printf(out, "Total: %s\n\n", total);
}
