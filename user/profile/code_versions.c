#include "user/profile/code_versions.h"

struct code_version *profile_version(const struct profile *profile, uint32_t number)
{
	return intern_table_at(&profile->versions, number - 1);
}

struct code_version *profile_set_version(struct profile *profile, uint32_t location,
					 struct code_version version)
{
	uint32_t number = intern_table_add(&profile->versions, &version) + 1;

	g_array_index(profile->locations, struct location, location).version = number;
	return profile_version(profile, number);
}

uint64_t *profile_self_weights(const struct profile *profile)
{
	uint64_t *weights = g_new0(uint64_t, profile->locations->len + 1);

	for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
		const struct sample *sample = profile_sample(profile, i);

		if (sample->stack != EMPTY_STACK)
			weights[profile_stack(profile, sample->stack)->location] += sample->value;
	}
	return weights;
}

GArray *profile_hot_versions(const struct profile *profile, const uint64_t *self_weights)
{
	GArray *hot = g_array_new(FALSE, TRUE, sizeof(struct version_weight));
	guint count = 0;

	g_array_set_size(hot, intern_table_count(&profile->versions));
	for (uint32_t i = 0; i < profile->locations->len; i++) {
		uint32_t version = profile_location(profile, i)->version;

		if (!version || !self_weights[i])
			continue;

		struct version_weight *entry =
			&g_array_index(hot, struct version_weight, version - 1);

		count += !entry->weight;
		entry->weight += self_weights[i];
		entry->version = version;
		entry->location = i;
	}
	g_array_sort(hot, compare_leading_u64_falling);
	return g_array_set_size(hot, count);
}
