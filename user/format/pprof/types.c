#include "user/format/pprof/types.h"

#include "user/profile/tier_buckets.h"

/* Tools that do not sample by a clock write a period of 1. */
#define MIN_CLOCK_PERIOD 1000

struct scaled_unit {
	const char *unit;
	uint64_t scale;
};

/* Times become nanoseconds and sizes bytes, so that files in different units merge. */
static struct scaled_unit base_unit(const char *unit)
{
	static const struct {
		const char *name;
		const char *symbol;
		struct scaled_unit base;
	} units[] = {
		{ "nanoseconds", "ns", { "nanoseconds", 1 } },
		{ "microseconds", "us", { "nanoseconds", MILLISECOND / 1000 } },
		{ "milliseconds", "ms", { "nanoseconds", MILLISECOND } },
		{ "seconds", "s", { "nanoseconds", SECOND } },
		{ "minutes", "min", { "nanoseconds", 60 * SECOND } },
		{ "hours", "hr", { "nanoseconds", 3600 * SECOND } },
		{ "bytes", "b", { "bytes", 1 } },
		{ "kilobytes", "kb", { "bytes", KIB } },
		{ "megabytes", "mb", { "bytes", MIB } },
		{ "gigabytes", "gb", { "bytes", GIB } },
	};
	g_autofree char *plural = g_strconcat(unit, "s", NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
		if (!g_ascii_strcasecmp(unit, units[i].name) ||
		    !g_ascii_strcasecmp(plural, units[i].name) ||
		    !g_ascii_strcasecmp(unit, units[i].symbol))
			return units[i].base;
	}
	return (struct scaled_unit){ .unit = unit, .scale = 1 };
}

static uint64_t saturating_multiply(uint64_t first, uint64_t second)
{
	uint64_t product;

	return __builtin_mul_overflow(first, second, &product) ? UINT64_MAX : product;
}

static size_t find_type(const struct sample_types *types, const char *name)
{
	size_t index = name && *name ? 0 : types->count;

	while (index < types->count && strcmp(types->all[index].name, name) != 0)
		index++;
	return index;
}

static size_t find_count(const struct sample_types *types)
{
	size_t index = MIN(find_type(types, "samples"), find_type(types, "sample"));

	if (index < types->count && !strcmp(base_unit(types->all[index].unit).unit, "nanoseconds"))
		return types->count;
	return index;
}

static void list_types(const struct sample_types *types, struct value_choice *choice)
{
	GString *names = g_string_new(NULL);

	for (size_t i = 0; i < types->count; i++)
		g_string_append_printf(names, "%s%.64s", i ? ", " : "", types->all[i].name);
	g_free(choice->types);
	choice->types = g_string_free(names, FALSE);
	choice->has_others = types->count > 1 + (find_count(types) < types->count);
}

/* A period says nothing of values in another unit, as a heap profile's does not of its objects. */
static uint64_t period_in(const struct sample_types *types, struct scaled_unit unit)
{
	struct scaled_unit own =
		*types->period_type.unit ? base_unit(types->period_type.unit) : unit;

	if (types->period > INT64_MAX || strcmp(own.unit, unit.unit) != 0)
		return 0;
	return saturating_multiply(types->period, own.scale);
}

struct profile *sample_types_choose(struct sample_types *types, struct value_choice *choice)
{
	list_types(types, choice);
	types->value_index = find_type(types, choice->wanted);
	if (types->value_index == types->count && choice->is_required)
		return NULL;
	/* pprof shows the last type unless the file names another. */
	if (types->value_index == types->count)
		types->value_index = MIN(find_type(types, types->default_name), types->count - 1);

	const struct sample_type *type = &types->all[types->value_index];
	struct scaled_unit unit = base_unit(type->unit);
	struct profile *profile = profile_new(type->name, unit.unit);

	profile->period = period_in(types, unit);
	types->scale = unit.scale;
	types->count_index = find_count(types);
	types->objects_index = find_type(types, profile->objects_type);
	types->counts_periods =
		!strcmp(unit.unit, "nanoseconds") && profile->period >= MIN_CLOCK_PERIOD &&
		(!*types->period_type.name || !strcmp(types->period_type.name, type->name));
	return profile;
}

bool sample_types_weigh(const struct sample_types *types, const int64_t *values,
			struct profile *profile, struct sample *sample)
{
	bool has_count = types->count_index < types->count;
	int64_t count = has_count ? values[types->count_index] : values[types->value_index] != 0;
	int64_t objects = types->objects_index < types->count ? values[types->objects_index] : 0;

	if (values[types->value_index] < 0 || count < 0 || objects < 0)
		return false;
	sample->value = saturating_multiply((uint64_t)values[types->value_index], types->scale);
	sample->objects = (uint64_t)objects;
	sample->count = (uint64_t)count;
	if (!has_count && sample->value && types->counts_periods)
		sample->count = MAX(sample->value / profile->period, 1);
	/* A file of one rate need not name it. */
	if (has_count && count && !profile->period && !profile_sample_count(profile) &&
	    !strcmp(profile->value_unit, "nanoseconds"))
		profile->period = sample->value / sample->count;
	return true;
}

void sample_types_weigh_timeline(const struct sample_types *types, struct profile *profile)
{
	struct intern_table saved = profile->timeline;
	/* Version 0.1.0 saved counts of samples. */
	double scale = profile->sums.count && profile->sums.timeline <= profile->sums.count
			       ? (double)profile->sums.value / (double)profile->sums.count
			       : 1;
	bool is_of_values = types->value_index == types->count - 1;

	if (scale == 1 && is_of_values)
		return;
	profile->sums.timeline = 0;
	intern_table_init(&profile->timeline, sizeof(struct timeline_entry),
			  offsetof(struct timeline_entry, count));
	for (uint32_t i = 0; is_of_values && i < intern_table_count(&saved); i++) {
		struct timeline_entry entry = *(struct timeline_entry *)intern_table_at(&saved, i);

		entry.count = (uint64_t)MIN((double)entry.count * scale, 0x1p63);
		profile_add_to_timeline(profile, entry);
	}
	intern_table_clear(&saved);
}
