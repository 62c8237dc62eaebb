#include "user/profile/excerpt.h"

#include "user/profile/code_versions.h"
#include "user/profile/sample_times.h"
#include "user/profile/tier_buckets.h"

/* A location with no address and no line. */
struct bare_location {
	uint32_t module;
	uint32_t function;
	uint32_t location; /* + 1 */
};

struct excerpt excerpt_new(const struct profile *from)
{
	struct value_columns columns = { .type = from->value_type,
					 .unit = from->value_unit,
					 .objects_type = from->objects_type,
					 .period_type = from->period_type,
					 .share_heading = from->share_heading,
					 .is_thread_time = from->is_thread_time };
	struct profile *profile = profile_new_with_columns(&columns);
	struct excerpt excerpt = {
		.from = from,
		.profile = profile,
		.modules = g_new0(uint32_t, intern_table_count(&from->modules) + 1),
		.functions = g_new0(uint32_t, intern_table_count(&from->functions) + 1),
		.locations = g_new0(uint32_t, from->locations->len + 1),
		.versions = g_new0(uint32_t, intern_table_count(&from->versions) + 1),
		.stacks = g_new0(uint32_t, intern_table_count(&from->stacks)),
		.threads = g_new0(uint32_t, intern_table_count(&from->threads) + 1),
		.samples = g_new0(uint32_t, profile_sample_count(from) + 1),
		.path = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
	};

	intern_table_init(&excerpt.bare_locations, sizeof(struct bare_location),
			  offsetof(struct bare_location, location));
	excerpt.stacks[EMPTY_STACK] = EMPTY_STACK + 1;
	profile->processors = from->processors;
	profile->period = from->period;
	profile->started_at = from->started_at;
	profile->duration = from->duration;
	profile->quality = from->quality;
	profile->file_size = from->file_size;
	for (uint32_t i = 0; i < intern_table_count(&from->timeline); i++)
		profile_add_to_timeline(profile, *(const struct timeline_entry *)intern_table_at(
							 &from->timeline, i));
	return excerpt;
}

void excerpt_clear(struct excerpt *excerpt)
{
	profile_free(excerpt->profile);
	g_free(excerpt->modules);
	g_free(excerpt->functions);
	g_free(excerpt->locations);
	g_free(excerpt->versions);
	g_free(excerpt->stacks);
	g_free(excerpt->threads);
	g_free(excerpt->samples);
	intern_table_clear(&excerpt->bare_locations);
	g_array_unref(excerpt->path);
}

static uint32_t copy_module(struct excerpt *excerpt, uint32_t number)
{
	uint32_t *copy = &excerpt->modules[number];

	if (!*copy)
		*copy = profile_add_module(excerpt->profile,
					   *profile_module(excerpt->from, number)) +
			1;
	return *copy - 1;
}

static uint32_t copy_function(struct excerpt *excerpt, uint32_t number)
{
	uint32_t *copy = &excerpt->functions[number];

	if (!*copy)
		*copy = profile_add_function(excerpt->profile,
					     *profile_function(excerpt->from, number)) +
			1;
	return *copy - 1;
}

uint32_t excerpt_thread(struct excerpt *excerpt, uint32_t thread)
{
	uint32_t *copy = &excerpt->threads[thread];

	if (!*copy)
		*copy = profile_add_thread(excerpt->profile,
					   *profile_thread(excerpt->from, thread)) +
			1;
	return *copy - 1;
}

/* Takes numbers in the new profile. */
static uint32_t bare_location(struct excerpt *excerpt, uint32_t module, uint32_t function)
{
	struct bare_location key = { .module = module, .function = function };
	struct bare_location *bare = intern_table_at(
		&excerpt->bare_locations, intern_table_add(&excerpt->bare_locations, &key));

	if (!bare->location) {
		bare->location = profile_add_location(excerpt->profile, module, 0) + 1;
		profile_set_lines(excerpt->profile, bare->location - 1,
				  &(struct source_line){ .function = function }, 1);
	}
	return bare->location - 1;
}

uint32_t excerpt_leaf(struct excerpt *excerpt, uint32_t location)
{
	const struct location *whole = profile_location(excerpt->from, location);
	uint32_t module = copy_module(excerpt, whole->module);

	return bare_location(excerpt, module,
			     copy_function(excerpt, profile_lines(excerpt->from, whole)->function));
}

uint32_t excerpt_marker(struct excerpt *excerpt, const char *name)
{
	uint32_t module = profile_add_marker_module(excerpt->profile);

	return bare_location(
		excerpt, module,
		profile_add_function(excerpt->profile, (struct function){ .name = name }));
}

static void copy_version(struct excerpt *excerpt, uint32_t number, uint32_t location)
{
	const struct code_version *version = profile_version(excerpt->from, number);

	profile_set_version(
		excerpt->profile, location,
		(struct code_version){ .start = version->start,
				       .size = version->size,
				       .module = copy_module(excerpt, version->module),
				       .function = copy_function(excerpt, version->function) });
	excerpt->versions[number] = profile_location(excerpt->profile, location)->version;
}

static uint32_t add_location(struct excerpt *excerpt, uint32_t number)
{
	const struct location *location = profile_location(excerpt->from, number);
	const struct source_line *lines = profile_lines(excerpt->from, location);

	if (!location->address && !location->version && location->line_count == 1 && !lines->line)
		return excerpt_leaf(excerpt, number);

	uint32_t copy = profile_add_location(
		excerpt->profile, copy_module(excerpt, location->module), location->address);
	GArray *all_lines = excerpt->profile->lines;

	profile_set_lines(excerpt->profile, copy, lines, location->line_count);
	for (guint i = all_lines->len - location->line_count; i < all_lines->len; i++) {
		struct source_line *line = &g_array_index(all_lines, struct source_line, i);

		line->function = copy_function(excerpt, line->function);
	}
	if (location->version)
		copy_version(excerpt, location->version, copy);
	return copy;
}

static uint32_t copy_location(struct excerpt *excerpt, uint32_t number)
{
	if (!excerpt->locations[number])
		excerpt->locations[number] = add_location(excerpt, number) + 1;
	return excerpt->locations[number] - 1;
}

uint32_t excerpt_stack(struct excerpt *excerpt, uint32_t stack)
{
	g_array_set_size(excerpt->path, 0);
	for (; !excerpt->stacks[stack]; stack = profile_stack(excerpt->from, stack)->caller)
		g_array_append_val(excerpt->path, stack);

	uint32_t copy = excerpt->stacks[stack] - 1;

	for (guint i = excerpt->path->len; i-- > 0;) {
		stack = g_array_index(excerpt->path, uint32_t, i);

		uint32_t location = profile_stack(excerpt->from, stack)->location;

		if (!excerpt->kept_locations || excerpt->kept_locations[location])
			copy = profile_add_call(excerpt->profile, copy,
						copy_location(excerpt, location));
		excerpt->stacks[stack] = copy + 1;
	}
	return copy;
}

void excerpt_add_sample(struct excerpt *excerpt, uint32_t number, uint32_t stack, uint32_t thread)
{
	struct sample sample = *profile_sample(excerpt->from, number);

	sample.stack = stack;
	sample.thread = thread;
	excerpt->samples[number] = profile_add_sample(excerpt->profile, sample) + 1;
}

void excerpt_add_times(struct excerpt *excerpt)
{
	sample_times_copy(excerpt->profile, excerpt->from, excerpt->samples);
}

/* A call's target is only a name, and its whole location would bring in another version. */
static GArray *copy_targets(struct excerpt *excerpt, GArray *targets)
{
	GArray *copy = targets ? g_array_copy(targets) : NULL;

	for (guint i = 0; copy && i < copy->len; i++) {
		struct code_target *target = &g_array_index(copy, struct code_target, i);

		target->location = excerpt_marker(
			excerpt, profile_outer_function(excerpt->from, target->location)->name);
	}
	return copy;
}

void excerpt_add_code(struct excerpt *excerpt)
{
	for (uint32_t i = 1; i <= intern_table_count(&excerpt->from->versions); i++) {
		const struct code_version *version = profile_version(excerpt->from, i);

		if (!excerpt->versions[i] || !version->bytes)
			continue;

		struct code_version *copy = profile_version(excerpt->profile, excerpt->versions[i]);

		code_version_clear(copy);
		copy->bytes = g_bytes_ref(version->bytes);
		copy->processor = version->processor;
		copy->targets = copy_targets(excerpt, version->targets);
	}
}
