#include "user/format/asm/listing.h"

#include <inttypes.h>

#include "resolve/base/printable.h"
#include "user/arch/disassembly/disassembly.h"
#include "user/profile/summary.h"
#include "user/profile/weights.h"

#define DEFAULT_FUNCTIONS 10
/* Code that is nothing but calls could repeat one long name a hundred thousand times. */
#define CALLEE_NAMES_PER_LISTING (16 * KIB)
#define CALLEE_NAMES_PER_BYTE 64
#define SHORT_CALLEE_NAME 64

struct placed_location {
	uint64_t address;
	uint32_t location;
};

struct listings {
	const struct profile *profile;
	uint64_t *weights; /* by location */
	uint64_t total;
	char *unit;
	GArray *versions;
	GHashTable *locations; /* for each version with code, its placed_locations by address */
	GArray *entries; /* a placed_location at the start of each version of generated code */
};

static void place_location(struct listings *listings, uint32_t number)
{
	const struct location *location = profile_location(listings->profile, number);
	const struct code_version *version = profile_version(listings->profile, location->version);
	GArray *placed = g_hash_table_lookup(listings->locations, version);

	if (profile_module(listings->profile, version->module)->kind == MODULE_JIT)
		g_array_append_val(listings->entries,
				   ((struct placed_location){ .address = version->start,
							      .location = number }));
	if (!version->bytes)
		return;
	if (!placed)
		g_hash_table_insert(
			listings->locations, (void *)version,
			placed = g_array_new(FALSE, FALSE, sizeof(struct placed_location)));
	g_array_append_val(placed, ((struct placed_location){ .address = location->address,
							      .location = number }));
}

struct listings *listings_new(const struct profile *profile)
{
	struct listings *listings = g_new0(struct listings, 1);
	guint kept = 0;

	listings->profile = profile;
	listings->unit = profile_weighs_samples(profile) ? g_strdup("samples")
							 : printable(profile->value_type);
	listings->weights = profile_self_weights(profile);
	listings->versions = profile_hot_versions(profile, listings->weights);
	listings->locations =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	listings->entries = g_array_new(FALSE, FALSE, sizeof(struct placed_location));
	for (uint32_t i = 0; i < profile->locations->len; i++) {
		listings->total += listings->weights[i];
		if (profile_location(profile, i)->version)
			place_location(listings, i);
	}
	g_array_sort(listings->entries, compare_leading_u64);
	for (guint i = 0; i < listings->versions->len; i++) {
		struct version_weight version =
			g_array_index(listings->versions, struct version_weight, i);
		GArray *placed = g_hash_table_lookup(listings->locations,
						     profile_version(profile, version.version));

		if (!placed)
			continue;
		g_array_sort(placed, compare_leading_u64);
		g_array_index(listings->versions, struct version_weight, kept++) = version;
	}
	g_array_set_size(listings->versions, kept);
	return listings;
}

void listings_free(struct listings *listings)
{
	g_free(listings->weights);
	g_free(listings->unit);
	g_array_unref(listings->versions);
	g_hash_table_unref(listings->locations);
	g_array_unref(listings->entries);
	g_free(listings);
}

const GArray *listings_versions(const struct listings *listings)
{
	return listings->versions;
}

/* Code that a runtime named is known only if it was sampled too, and only if it alone was there. */
static const struct function *sampled_function_at(const struct listings *listings, uint64_t address)
{
	const struct placed_location *entries =
		(const struct placed_location *)listings->entries->data;
	size_t count =
		count_at_or_below(entries, listings->entries->len, sizeof(*entries), address);

	if (!count)
		return NULL;

	size_t first =
		count_at_or_below(entries, count, sizeof(*entries), entries[count - 1].address - 1);
	uint32_t number = profile_location(listings->profile, entries[count - 1].location)->version;
	const struct code_version *version = profile_version(listings->profile, number);

	if (first >= count || address - version->start >= version->size ||
	    profile_location(listings->profile, entries[first].location)->version != number)
		return NULL;
	return profile_outer_function(listings->profile, entries[first].location);
}

static const struct function *target_of(const struct listings *listings,
					const struct code_version *version, uint64_t address)
{
	const struct code_target *below = last_in_array_at_or_below(version->targets, address);

	if (below && below->address == address)
		return profile_outer_function(listings->profile, below->location);
	if (profile_module(listings->profile, version->module)->kind != MODULE_JIT)
		return NULL;
	return sampled_function_at(listings, address);
}

static void write_text(GString *out, const char *before, const char *text)
{
	g_autofree char *safe = printable(text);

	g_string_append_printf(out, "%s%s", before, safe);
}

static void write_source_line(const struct profile *profile, uint32_t number,
			      struct source_line *last, GString *out)
{
	const struct location *location = profile_location(profile, number);
	const struct source_line *line = profile_lines(profile, location);
	const struct function *function = profile_function(profile, line->function);

	if ((!line->line && location->line_count == 1) || !memcmp(line, last, sizeof(*last)))
		return;
	*last = *line;
	write_text(out, "         ; ", function->file);
	if (line->line)
		g_string_append_printf(out, ":%u", line->line);
	if (location->line_count > 1)
		write_text(out, ", inlined ", function->name);
	g_string_append_c(out, '\n');
}

static bool *find_jump_targets(const struct code_version *version)
{
	const uint8_t *bytes = g_bytes_get_data(version->bytes, NULL);
	bool *is_target = g_new0(bool, version->size);

	for (size_t offset = 0; offset < version->size;) {
		struct listed_instruction instruction =
			disassemble(version->processor, bytes + offset, version->size - offset,
				    version->start + offset);

		if (instruction.is_jump && instruction.target - version->start < version->size)
			is_target[instruction.target - version->start] = true;
		offset += instruction.length;
	}
	return is_target;
}

/* `room` is what the listing may still spend on names that are not cut. */
static void write_callee(const char *name, size_t *room, GString *out)
{
	size_t length = strnlen(name, MAX(*room, SHORT_CALLEE_NAME));
	g_autofree char *shown = g_strndup(name, length);

	*room -= MIN(*room, length);
	write_text(out, "  ; ", shown);
	g_string_append(out, name[length] ? "..." : "");
}

static void write_instruction(const struct listings *listings, const struct code_version *version,
			      uint64_t address, const struct listed_instruction *instruction,
			      size_t *room, GString *out)
{
	bool stays_inside = instruction->target - version->start < version->size;
	const struct function *callee = instruction->target && !stays_inside
						? target_of(listings, version, instruction->target)
						: NULL;

	g_string_append_printf(out, "%" PRIx64 ":  %s", address, instruction->text);
	if (callee)
		write_callee(callee->name, room, out);
	else if (instruction->is_jump && stays_inside && instruction->target <= address)
		g_string_append(out, "  ; back");
	g_string_append_c(out, '\n');
}

static void write_heading(const struct listings *listings, const struct version_weight *hot,
			  GString *out)
{
	const struct code_version *version = profile_version(listings->profile, hot->version);
	const struct module *module = profile_module(listings->profile, version->module);

	write_text(out, "", profile_outer_function(listings->profile, hot->location)->name);
	write_text(out, " [", module->tier ? module->tier->name : module->name);
	g_string_append_printf(out, "]: %.1f%% of %s, %" PRIu64 " bytes\n",
			       percent(hot->weight, listings->total), listings->unit,
			       version->size);
}

void listings_write(const struct listings *listings, const struct version_weight *hot, GString *out)
{
	const struct code_version *version = profile_version(listings->profile, hot->version);
	const GArray *placed = g_hash_table_lookup(listings->locations, version);
	const uint8_t *bytes = g_bytes_get_data(version->bytes, NULL);
	g_autofree bool *is_target = find_jump_targets(version);
	struct source_line last = { 0 };
	size_t room = CALLEE_NAMES_PER_LISTING + CALLEE_NAMES_PER_BYTE * version->size;
	guint next = 0;

	write_heading(listings, hot, out);
	for (size_t offset = 0; offset < version->size;) {
		uint64_t address = version->start + offset;
		struct listed_instruction instruction = disassemble(
			version->processor, bytes + offset, version->size - offset, address);
		uint64_t weight = 0;

		for (; next < placed->len; next++) {
			const struct placed_location *place =
				&g_array_index(placed, struct placed_location, next);

			if (place->address >= address + instruction.length)
				break;
			weight += listings->weights[place->location];
			write_source_line(listings->profile, place->location, &last, out);
		}
		if (weight)
			g_string_append_printf(out, "%6.1f%%", percent(weight, hot->weight));
		g_string_append_printf(out, "%*c ", weight ? 2 : 9, is_target[offset] ? '>' : ' ');
		write_instruction(listings, version, address, &instruction, &room, out);
		offset += instruction.length;
	}
}

void asm_view(const struct profile *profile, const struct render_options *options, GString *out)
{
	struct listings *listings = listings_new(profile);
	size_t shown = 0;

	for (guint i = 0;
	     i < listings->versions->len && (options->function || shown < DEFAULT_FUNCTIONS); i++) {
		const struct version_weight *hot =
			&g_array_index(listings->versions, struct version_weight, i);
		const char *name = profile_outer_function(profile, hot->location)->name;

		if (options->function && !pattern_matches(options->function, name))
			continue;
		g_string_append(out, shown++ ? "\n" : "");
		listings_write(listings, hot, out);
	}
	if (!shown)
		g_string_append(
			out, listings->versions->len
				     ? "No function with machine code matches --function.\n"
				     : "This profile holds no machine code; record with --asm.\n");
	listings_free(listings);
}

const struct format asm_format = {
	.name = "asm",
	.needs = FORMAT_NEEDS_CODE,
	.uses = FORMAT_USES_FUNCTION,
	.write = asm_view,
};
