#include "user/profile/profile.h"

#define KERNEL_MODULE_NAME "[kernel.kallsyms]"
#define MARKER_MODULE_NAME "[jitprof]"
#define JIT_MODULE_PREFIX "[jit:"
#define ANY_ADDRESS_LIMIT (UINT64_C(1) << 62)

struct tier_module {
	const struct tier *tier;
	uint32_t module; /* + 1 */
};

void quality_add(struct quality *into, const struct quality *from)
{
	into->taken = saturating_add(into->taken, from->taken);
	into->lost = saturating_add(into->lost, from->lost);
	into->degraded = saturating_add(into->degraded, from->degraded);
	into->ambiguous = saturating_add(into->ambiguous, from->ambiguous);
	into->skipped_entries = saturating_add(into->skipped_entries, from->skipped_entries);
	for (size_t i = 0; i < CAUSE_COUNT; i++)
		into->by_cause[i] = saturating_add(into->by_cause[i], from->by_cause[i]);
}

void code_version_clear(struct code_version *version)
{
	g_clear_pointer(&version->bytes, g_bytes_unref);
	g_clear_pointer(&version->targets, g_array_unref);
}

struct profile *profile_new_with_columns(const struct value_columns *columns)
{
	struct profile *profile = g_new0(struct profile, 1);

	profile->strings = string_pool_new();
	profile->empty_string = string_pool_add_valid(&profile->strings, "");
	intern_table_init(&profile->tier_modules, sizeof(struct tier_module),
			  offsetof(struct tier_module, module));
	intern_table_init(&profile->modules, sizeof(struct module), offsetof(struct module, kind));
	intern_table_init(&profile->functions, sizeof(struct function), sizeof(struct function));
	profile->lines = g_array_new(FALSE, FALSE, sizeof(struct source_line));
	profile->locations = g_array_new(FALSE, FALSE, sizeof(struct location));
	intern_table_init(&profile->location_index, sizeof(struct indexed_location),
			  offsetof(struct indexed_location, number));
	intern_table_init(&profile->stacks, sizeof(struct stack_node), sizeof(struct stack_node));
	intern_table_init(&profile->threads, sizeof(struct thread),
			  offsetof(struct thread, runtime));
	intern_table_init(&profile->samples, sizeof(struct sample), offsetof(struct sample, count));
	profile->times = g_array_new(FALSE, FALSE, sizeof(struct stored_time));
	profile->latest_times = g_array_new(FALSE, TRUE, sizeof(uint32_t));
	intern_table_init(&profile->versions, sizeof(struct code_version),
			  offsetof(struct code_version, bytes));
	intern_table_init(&profile->timeline, sizeof(struct timeline_entry),
			  offsetof(struct timeline_entry, count));
	profile_add_call(profile, UINT32_MAX, UINT32_MAX); /* EMPTY_STACK */
	profile->value_type = profile_string(profile, columns->type);
	profile->value_unit = profile_string(profile, columns->unit);
	profile->objects_type = profile_string(profile, columns->objects_type);
	profile->period_type = profile_string(profile, columns->period_type ?: columns->type);
	profile->share_heading = profile_string(profile, columns->share_heading ?: "Share");
	profile->is_thread_time = columns->is_thread_time;
	return profile;
}

struct profile *profile_new(const char *value_type, const char *value_unit)
{
	static const struct value_columns well_known[] = {
		{ .type = "cpu", .share_heading = "CPU", .is_thread_time = true },
		{ .type = "wall", .is_thread_time = true },
		{ .type = ALLOCATED_BYTES,
		  .objects_type = "alloc_objects",
		  .period_type = "space" },
	};
	struct value_columns columns = { .type = value_type };

	for (size_t i = 0; i < G_N_ELEMENTS(well_known); i++) {
		if (!strcmp(well_known[i].type, value_type))
			columns = well_known[i];
	}
	columns.unit = value_unit;
	return profile_new_with_columns(&columns);
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	string_pool_clear(&profile->strings);
	intern_table_clear(&profile->modules);
	intern_table_clear(&profile->tier_modules);
	intern_table_clear(&profile->functions);
	g_array_unref(profile->lines);
	g_array_unref(profile->locations);
	intern_table_clear(&profile->location_index);
	intern_table_clear(&profile->stacks);
	intern_table_clear(&profile->threads);
	intern_table_clear(&profile->samples);
	g_array_unref(profile->times);
	g_array_unref(profile->latest_times);
	for (uint32_t i = 0; i < intern_table_count(&profile->versions); i++)
		code_version_clear(intern_table_at(&profile->versions, i));
	intern_table_clear(&profile->versions);
	intern_table_clear(&profile->timeline);
	g_clear_pointer(&profile->merged_ranges, g_array_unref);
	heap_free(profile->heap);
	g_free(profile);
}

size_t profile_size(const struct profile *profile)
{
	return string_pool_size(&profile->strings) + intern_table_size(&profile->modules) +
	       intern_table_size(&profile->functions) +
	       profile->lines->len * sizeof(struct source_line) +
	       profile->locations->len * sizeof(struct location) +
	       intern_table_size(&profile->stacks) + intern_table_size(&profile->threads) +
	       intern_table_size(&profile->samples) + intern_table_size(&profile->versions) +
	       intern_table_size(&profile->timeline) +
	       profile->times->len * sizeof(struct stored_time);
}

const char *profile_string(struct profile *profile, const char *text)
{
	return text && *text ? string_pool_add_valid(&profile->strings, text)
			     : profile->empty_string;
}

/* Kinds and tiers ride in module names, so that they survive any tool that handles pprof. */
static void classify_module(struct module *module)
{
	module->tier = NULL;
	if (g_str_has_prefix(module->name, JIT_MODULE_PREFIX)) {
		g_auto(GStrv) parts = g_strsplit_set(module->name, ":]", 4);

		module->kind = MODULE_JIT;
		module->tier = tier_find(parts[1], parts[2] ? parts[2] : "");
	} else if (g_str_has_prefix(module->name, KERNEL_MODULE_NAME)) {
		module->kind = MODULE_KERNEL;
	} else {
		module->kind =
			strcmp(module->name, MARKER_MODULE_NAME) ? MODULE_NATIVE : MODULE_MARKER;
	}
}

uint32_t profile_add_module(struct profile *profile, struct module module)
{
	module.name = profile_string(profile, module.name);
	module.build_id = profile_string(profile, module.build_id);
	classify_module(&module);
	return intern_table_add(&profile->modules, &module);
}

static uint32_t add_unbounded_module(struct profile *profile, const char *name)
{
	return profile_add_module(profile,
				  (struct module){ .name = name, .limit = ANY_ADDRESS_LIMIT });
}

uint32_t profile_add_kernel_module(struct profile *profile)
{
	return add_unbounded_module(profile, KERNEL_MODULE_NAME);
}

uint32_t profile_add_marker_module(struct profile *profile)
{
	return add_unbounded_module(profile, MARKER_MODULE_NAME);
}

uint32_t profile_add_jit_module(struct profile *profile, const struct tier *tier)
{
	uint32_t number =
		intern_table_add(&profile->tier_modules, &(struct tier_module){ .tier = tier });
	struct tier_module *known = intern_table_at(&profile->tier_modules, number);

	if (!known->module) {
		g_autofree char *name =
			g_strdup_printf(JIT_MODULE_PREFIX "%s:%s]", tier->runtime, tier->name);

		known->module = add_unbounded_module(profile, name) + 1;
	}
	return known->module - 1;
}

uint32_t profile_add_function(struct profile *profile, struct function function)
{
	function.name = profile_string(profile, function.name);
	function.raw_name = profile_string(profile, function.raw_name);
	function.file = profile_string(profile, function.file);
	if (function.raw_name == function.name)
		function.raw_name = profile_string(profile, NULL);
	return intern_table_add(&profile->functions, &function);
}

uint32_t profile_add_thread(struct profile *profile, struct thread thread)
{
	thread.name = profile_string(profile, thread.name);
	thread.process = profile_string(profile, thread.process);
	thread.container = profile_string(profile, thread.container);
	thread.cgroup = profile_string(profile, thread.cgroup);
	thread.state = profile_string(profile, thread.state);
	thread.service = profile_string(profile, thread.service);
	thread.labels = profile_string(profile, thread.labels);
	thread.runtime = profile_string(profile, thread.runtime);

	uint32_t number = intern_table_add(&profile->threads, &thread);
	struct thread *stored = intern_table_at(&profile->threads, number);

	/* A process's runtime may come to light only after its first samples. */
	if (*thread.runtime)
		stored->runtime = thread.runtime;
	stored->has_run |= thread.has_run;
	return number;
}

uint32_t profile_add_call(struct profile *profile, uint32_t caller, uint32_t location)
{
	return intern_table_add_child(&profile->stacks, caller, location);
}

uint32_t profile_add_sample(struct profile *profile, struct sample sample)
{
	profile->sums.count = saturating_add(profile->sums.count, sample.count);
	profile->sums.value = saturating_add(profile->sums.value, sample.value);
	profile->sums.objects = saturating_add(profile->sums.objects, sample.objects);
	return samples_add(&profile->samples, sample);
}

uint32_t samples_add(struct intern_table *samples, struct sample sample)
{
	struct sample empty = { .stack = sample.stack, .thread = sample.thread };
	uint32_t number = intern_table_add(samples, &empty);
	struct sample *total = intern_table_at(samples, number);

	total->count += sample.count;
	total->value += sample.value;
	total->objects += sample.objects;
	return number;
}

uint32_t profile_add_location(struct profile *profile, uint32_t module, uint64_t address)
{
	struct location location = { .address = address, .module = module };

	g_array_append_val(profile->locations, location);
	return profile->locations->len - 1;
}

uint32_t profile_add_marker(struct profile *profile, const char *name)
{
	uint32_t location = profile_add_location(profile, profile_add_marker_module(profile), 0);

	profile_set_name(profile, location, name);
	return location;
}

void profile_set_lines(struct profile *profile, uint32_t number, const struct source_line *lines,
		       size_t count)
{
	struct location *location = &g_array_index(profile->locations, struct location, number);

	location->first_line = profile->lines->len;
	location->line_count = (uint32_t)count;
	g_array_append_vals(profile->lines, lines, (guint)count);
}

void profile_set_name(struct profile *profile, uint32_t location, const char *name)
{
	struct source_line line = {
		.function = profile_add_function(profile, (struct function){ .name = name }),
	};

	profile_set_lines(profile, location, &line, 1);
}

uint32_t profile_outer_function_number(const struct profile *profile,
				       const struct location *location)
{
	return profile_lines(profile, location)[location->line_count - 1].function;
}

const struct function *profile_outer_function(const struct profile *profile, uint32_t number)
{
	const struct location *location = profile_location(profile, number);

	if (!location->line_count)
		return NULL;
	return profile_function(profile, profile_outer_function_number(profile, location));
}
