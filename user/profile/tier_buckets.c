#include "user/profile/tier_buckets.h"

static const struct module *module_of_frame(const struct profile *profile, uint32_t stack)
{
	return profile_module(
		profile,
		profile_location(profile, profile_stack(profile, stack)->location)->module);
}

const struct tier *tier_of_frame(const struct profile *profile, uint32_t stack)
{
	return stack == EMPTY_STACK ? NULL : module_of_frame(profile, stack)->tier;
}

uint32_t charged_frame(const struct profile *profile, uint32_t stack)
{
	bool has_called_out = false;

	for (; stack != EMPTY_STACK; stack = profile_stack(profile, stack)->caller) {
		const struct module *module = module_of_frame(profile, stack);

		if (module->tier && (module->tier->level != TIER_STUB || !has_called_out))
			break;
		has_called_out |= module->kind == MODULE_NATIVE;
	}
	return stack;
}

void profile_add_to_timeline(struct profile *profile, struct timeline_entry entry)
{
	struct timeline_entry empty = { .step = entry.step, .tier = entry.tier };
	struct timeline_entry *total =
		intern_table_at(&profile->timeline, intern_table_add(&profile->timeline, &empty));

	total->count += entry.count;
	profile->sums.timeline = saturating_add(profile->sums.timeline, entry.count);
}

void profile_drop_timeline(struct profile *profile)
{
	intern_table_clear(&profile->timeline);
	intern_table_init(&profile->timeline, sizeof(struct timeline_entry),
			  offsetof(struct timeline_entry, count));
	profile->sums.timeline = 0;
}

char *tier_title(const struct tier *tier)
{
	if (!tier || tier == tier_unknown())
		return g_strdup(tier ? "jit" : "engine");
	return g_strconcat(tier->runtime, " ", tier->name, NULL);
}
