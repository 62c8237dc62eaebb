/* jitprof's own field: the quality counters, the tiers over time, and compiled code. */
#include "user/format/pprof/parts.h"
#include "user/format/pprof/pprof.h"
#include "user/profile/code_versions.h"
#include "user/profile/tier_buckets.h"

/* Listings spell out each instruction, and may have long names in the smallest code. */
#define COST_OF_CODE_BYTE 64
#define COST_OF_LISTING MAX_STRING_SIZE
#define COST_OF_TIMELINE_STEP 64

static void read_code(struct pprof_parts *parts, const Pprof__CodeVersion *saved,
		      struct code_version *version)
{
	parts->is_corrupt |= saved->code.len != saved->size || saved->size > MAX_KEPT_CODE_SIZE;
	if (!pprof_spend(parts, COST_OF_LISTING + saved->code.len * COST_OF_CODE_BYTE +
					saved->n_target * COST_OF_ELEMENT))
		return;
	version->bytes = g_bytes_new(saved->code.data, saved->code.len);
	version->processor =
		*saved->processor ? processor_named(saved->processor) : PROCESSOR_X86_64;
	version->targets = g_array_new(FALSE, FALSE, sizeof(struct code_target));
	for (size_t i = 0; i < saved->n_target; i++) {
		const char *whole = saved->target[i]->name;
		g_autofree char *name = g_strndup(whole, strnlen(whole, MAX_STRING_SIZE));
		struct code_target target = { .address = saved->target[i]->address,
					      .location =
						      profile_add_marker(parts->profile, name) };

		g_array_append_val(version->targets, target);
	}
	g_array_sort(version->targets, compare_leading_u64);
}

static void read_version(struct pprof_parts *parts, const Pprof__CodeVersion *saved)
{
	struct profile *profile = parts->profile;
	struct code_version key = { .start = saved->start, .size = saved->size };
	struct code_version *version = NULL;

	for (size_t i = 0; i < saved->n_location_id; i++) {
		uint32_t number = pprof_number(parts, &parts->locations, saved->location_id[i]);

		if (parts->is_corrupt)
			return;

		const struct location *location = profile_location(profile, number);

		key.module = i ? key.module : location->module;
		key.function = i ? key.function : profile_outer_function_number(profile, location);
		version = profile_set_version(profile, number, key);
	}
	if (version && !version->bytes && saved->code.len)
		read_code(parts, saved, version);
}

static void read_timeline(struct pprof_parts *parts, const Pprof__TierTimeline *series)
{
	const struct tier *tier =
		*series->runtime ? tier_find(series->runtime, series->tier) : NULL;

	parts->is_corrupt |= series->n_step != series->n_count;
	pprof_spend(parts, series->n_step * COST_OF_TIMELINE_STEP);
	for (size_t i = 0; i < series->n_step && !parts->is_corrupt; i++) {
		parts->is_corrupt = series->step[i] > UINT64_MAX / TIMELINE_STEP;
		profile_add_to_timeline(parts->profile,
					(struct timeline_entry){ .step = series->step[i],
								 .tier = tier,
								 .count = series->count[i] });
	}
}

void pprof_read_extras(struct pprof_parts *parts, const Pprof__Extras *extras)
{
	struct quality saved = { .taken = extras->taken,
				 .lost = extras->lost,
				 .degraded = extras->degraded,
				 .ambiguous = extras->ambiguous,
				 .skipped_entries = extras->skipped_entries };

	for (size_t i = 0; i < extras->n_cause; i++)
		saved.by_cause[cause_find(extras->cause[i]->name)] = extras->cause[i]->count;
	quality_add(&parts->profile->quality, &saved);
	for (size_t i = 0; i < extras->n_processor; i++)
		parts->profile->processors |= 1U << processor_named(extras->processor[i]);
	for (size_t i = 0; i < extras->n_timeline && !parts->is_corrupt; i++)
		read_timeline(parts, extras->timeline[i]);
	for (size_t i = 0; i < extras->n_version && !parts->is_corrupt; i++)
		read_version(parts, extras->version[i]);
}

/* Makes room for one more element of a repeated field, which doubles at each power of two. */
#define APPEND(message, field, value)                                                              \
	do {                                                                                       \
		size_t count_ = (message)->n_##field++;                                            \
                                                                                                   \
		if (!(count_ & (count_ - 1)))                                                      \
			(message)->field = g_renew(__typeof__(*(message)->field),                  \
						   (message)->field, MAX(2 * count_, 1));          \
		(message)->field[count_] = (value);                                                \
	} while (0)

static void build_timeline(const struct profile *profile, Pprof__Extras *extras)
{
	g_autoptr(GHashTable) by_tier = g_hash_table_new(NULL, NULL);

	for (uint32_t i = 0; i < intern_table_count(&profile->timeline); i++) {
		const struct timeline_entry *entry = intern_table_at(&profile->timeline, i);
		Pprof__TierTimeline *series = g_hash_table_lookup(by_tier, entry->tier);

		if (!series) {
			series = pprof_new_message(&pprof__tier_timeline__descriptor);
			series->runtime = g_strdup(entry->tier ? entry->tier->runtime : "");
			series->tier = g_strdup(entry->tier ? entry->tier->name : "");
			g_hash_table_insert(by_tier, (void *)entry->tier, series);
			APPEND(extras, timeline, series);
		}
		APPEND(series, step, entry->step);
		APPEND(series, count, entry->count);
	}
}

static Pprof__CodeVersion *build_version(const struct profile *profile,
					 const struct code_version *version)
{
	Pprof__CodeVersion *saved = pprof_new_message(&pprof__code_version__descriptor);

	saved->start = version->start;
	saved->size = version->size;
	if (version->bytes) {
		saved->processor = g_strdup(processor_name(version->processor));
		saved->code =
			(ProtobufCBinaryData){ version->size,
					       g_memdup2(g_bytes_get_data(version->bytes, NULL),
							 version->size) };
	}
	for (guint i = 0; version->targets && i < version->targets->len; i++) {
		const struct code_target *source =
			&g_array_index(version->targets, struct code_target, i);
		Pprof__CodeTarget *target = pprof_new_message(&pprof__code_target__descriptor);

		target->address = source->address;
		target->name = g_strdup(profile_outer_function(profile, source->location)->name);
		APPEND(saved, target, target);
	}
	return saved;
}

static void build_versions(const struct profile *profile, const uint32_t *location_ids,
			   Pprof__Extras *extras)
{
	g_autofree Pprof__CodeVersion **built =
		g_new0(Pprof__CodeVersion *, intern_table_count(&profile->versions) + 1);

	for (uint32_t i = 0; i < profile->locations->len; i++) {
		uint32_t number = profile_location(profile, i)->version;

		if (!number || !location_ids[i])
			continue;
		if (!built[number]) {
			built[number] = build_version(profile, profile_version(profile, number));
			APPEND(extras, version, built[number]);
		}
		APPEND(built[number], location_id, location_ids[i]);
	}
}

static void build_causes(const struct quality *quality, Pprof__Extras *extras)
{
	for (enum cause cause = CAUSE_NONE + 1; cause < CAUSE_COUNT; cause++) {
		if (!quality->by_cause[cause])
			continue;

		Pprof__CauseCount *saved = pprof_new_message(&pprof__cause_count__descriptor);

		saved->name = g_strdup(cause_name(cause));
		saved->count = quality->by_cause[cause];
		APPEND(extras, cause, saved);
	}
}

Pprof__Extras *pprof_build_extras(const struct profile *profile, const uint32_t *location_ids)
{
	Pprof__Extras *extras = pprof_new_message(&pprof__extras__descriptor);

	extras->format_version = PPROF_FORMAT_VERSION;
	extras->taken = profile->quality.taken;
	extras->lost = profile->quality.lost;
	extras->degraded = profile->quality.degraded;
	extras->ambiguous = profile->quality.ambiguous;
	extras->skipped_entries = profile->quality.skipped_entries;
	for (enum processor processor = 0; processor < PROCESSOR_COUNT; processor++) {
		if (profile->processors >> processor & 1)
			APPEND(extras, processor, g_strdup(processor_name(processor)));
	}
	build_causes(&profile->quality, extras);
	build_timeline(profile, extras);
	extras->times = pprof_build_times(profile);
	extras->heap = profile->heap ? pprof_build_heap(profile->heap) : NULL;
	build_versions(profile, location_ids, extras);
	return extras;
}

/* g_malloc is malloc, so protobuf-c can free the message as if it had unpacked it. */
void pprof_free_extras(Pprof__Extras *extras)
{
	pprof__extras__free_unpacked(extras, NULL);
}
