#include "user/format/html/tables.h"

#include <inttypes.h>

#include "user/format/asm/listing.h"
#include "user/profile/own_frames.h"
#include "user/profile/sample_times.h"
#include "user/profile/tier_buckets.h"

#define MAX_TIMELINE_COLUMNS 240

enum label_flag {
	LABEL_IS_INLINED = 1 << 0,
	LABEL_IS_OWN = 1 << 1,
	LABEL_IS_WAY_TO_WAIT = 1 << 2,
};

/* Each kind of code has a colour: every tier, and what has none. */
struct code_kind {
	const struct tier *tier;
	const char *level;
};

struct table_writer {
	struct string_pool strings;
	struct intern_table kinds;
	bool is_own_only;
	GString *out;
};

static const char *level_of(const struct call_label *label)
{
	static const char *const levels[] = {
		[TIER_UNKNOWN] = "jit",		[TIER_STUB] = "stub",
		[TIER_REGEXP] = "regexp",	[TIER_INTERPRETER] = "interpreter",
		[TIER_BASELINE] = "baseline",	[TIER_MIDDLE] = "middle",
		[TIER_OPTIMIZED] = "optimized",
	};

	if (label->tier)
		return levels[label->tier->level];
	if (label->is_process)
		return "process";
	if (label->kind == MODULE_KERNEL)
		return "kernel";
	/* Of the frames that stand for no code, only classes are not in brackets. */
	if (label->kind == MODULE_MARKER)
		return *label->text == '[' ? "marker" : "class";
	return label->is_own ? "program" : "native";
}

static uint32_t kind_number(struct table_writer *writer, const struct call_label *label)
{
	struct code_kind kind = { .tier = label->tier, .level = level_of(label) };

	return intern_table_add(&writer->kinds, &kind);
}

static uint32_t string_number(struct table_writer *writer, const char *text)
{
	return string_pool_number(&writer->strings, text ? text : "", text ? strlen(text) : 0);
}

/* Starts an element of an array, or a member of an object. */
static void separate(GString *out)
{
	if (!strchr("[{", out->str[out->len - 1]))
		g_string_append_c(out, ',');
}

static void write_string(GString *out, const char *text)
{
	separate(out);
	append_json_string(out, text);
}

static void open_array(GString *out, const char *start)
{
	separate(out);
	g_string_append(out, start);
}

static uint32_t flags_of(const struct table_writer *writer, const struct call_label *label)
{
	bool is_own = writer->is_own_only || label->is_own || may_hide_own_frames(label->text);

	return (label->is_inlined ? LABEL_IS_INLINED : 0) | (is_own ? LABEL_IS_OWN : 0) |
	       (is_way_to_wait(label->text) ? LABEL_IS_WAY_TO_WAIT : 0);
}

static void write_labels(struct table_writer *writer, const struct call_tree *tree)
{
	open_array(writer->out, "\"labels\":[");
	for (uint32_t i = 0; i < intern_table_count(&tree->labels); i++) {
		const struct call_label *label = call_tree_label(tree, i);
		uint32_t text = string_number(writer, label->text);
		uint32_t function = string_number(writer, label->function);

		/* The function's name is most often the text, so the difference is what packs well.
		 */
		separate(writer->out);
		g_string_append_printf(writer->out, "[%u,%" PRId64 ",%u,%u,%u,%u]", text,
				       (int64_t)function - text, string_number(writer, label->file),
				       label->line, kind_number(writer, label),
				       flags_of(writer, label));
	}
	g_string_append_c(writer->out, ']');
}

static void write_markers(struct table_writer *writer, const GPtrArray *markers)
{
	open_array(writer->out, "\"markers\":[");
	for (guint i = 0; i < markers->len; i++) {
		separate(writer->out);
		g_string_append_printf(writer->out, "%u", string_number(writer, markers->pdata[i]));
	}
	g_string_append_c(writer->out, ']');
}

static void write_owners(const struct call_tree *tree, GString *out)
{
	open_array(out, "\"owners\":[");
	for (uint32_t i = 0; i < intern_table_count(&tree->labels); i++) {
		const struct call_label *label = call_tree_label(tree, i);

		if (!label->process)
			continue;
		separate(out);
		g_string_append_printf(out, "[%u,%u,%u", i, label->pid, label->tid);
		write_string(out, label->process);
		write_string(out, label->thread);
		write_string(out, label->state);
		g_string_append_c(out, ']');
	}
	g_string_append_c(out, ']');
}

/* Files that have no time for each sample may still have the tiers' weights over time. */
static void write_timeline(struct table_writer *writer, const struct profile *profile)
{
	uint32_t count = intern_table_count(&profile->timeline);
	g_autoptr(profile_t) merged = profile_new("", "");
	uint64_t first = UINT64_MAX;
	uint64_t last = 0;

	for (uint32_t i = 0; i < count; i++) {
		const struct timeline_entry *entry = intern_table_at(&profile->timeline, i);

		first = MIN(first, entry->step);
		last = MAX(last, entry->step);
	}

	uint64_t steps_per_column = count ? (last - first) / MAX_TIMELINE_COLUMNS + 1 : 1;

	for (uint32_t i = 0; i < count; i++) {
		struct timeline_entry entry =
			*(const struct timeline_entry *)intern_table_at(&profile->timeline, i);

		entry.step = (entry.step - first) / steps_per_column;
		profile_add_to_timeline(merged, entry);
	}
	g_string_append_printf(writer->out, ",\"timelineStep\":%" PRIu64 ",\"timeline\":[",
			       steps_per_column * (TIMELINE_STEP / MICROSECOND));
	for (uint32_t i = 0; i < intern_table_count(&merged->timeline); i++) {
		const struct timeline_entry *entry = intern_table_at(&merged->timeline, i);
		struct call_label label = { .tier = entry->tier };

		separate(writer->out);
		g_string_append_printf(writer->out, "[%" PRIu64 ",%u,%" PRIu64 "]", entry->step,
				       kind_number(writer, &label), entry->count);
	}
	g_string_append_c(writer->out, ']');
}

static void write_code(const struct profile *profile, GString *out)
{
	struct listings *listings = listings_new(profile);
	const GArray *versions = listings_versions(listings);

	open_array(out, "\"code\":[");
	for (guint i = 0; i < versions->len; i++) {
		const struct version_weight *version =
			&g_array_index(versions, struct version_weight, i);
		g_autoptr(GString) listing = g_string_new(NULL);

		listings_write(listings, version, listing);
		open_array(out, "[");
		write_string(out, profile_outer_function(profile, version->location)->name);
		for (char *rest = listing->str; rest && *rest;)
			write_string(out, strsep(&rest, "\n"));
		g_string_append_c(out, ']');
	}
	g_string_append_c(out, ']');
	listings_free(listings);
}

static void write_kinds(const struct intern_table *kinds, GString *out)
{
	open_array(out, "\"kinds\":[");
	for (uint32_t i = 0; i < intern_table_count(kinds); i++) {
		const struct code_kind *kind = intern_table_at(kinds, i);

		open_array(out, "[");
		write_string(out, kind->level);
		write_string(out, kind->tier ? kind->tier->name : kind->level);
		write_string(out, kind->tier ? kind->tier->runtime : "");
		g_string_append_c(out, ']');
	}
	g_string_append_c(out, ']');
}

static void write_strings(const GPtrArray *strings, GString *out)
{
	open_array(out, "\"strings\":[");
	for (guint i = 0; i < strings->len; i++)
		write_string(out, strings->pdata[i]);
	g_string_append_c(out, ']');
}

void write_tables(const struct call_tree *tree, const struct leaf_notes *notes,
		  const struct profile *profile, GString *out)
{
	struct table_writer writer = { .strings = string_pool_new(),
				       .is_own_only = notes->is_own_only,
				       .out = out };

	intern_table_init(&writer.kinds, sizeof(struct code_kind), sizeof(struct code_kind));
	/* The page charges samples that have no tier to the first kind. */
	kind_number(&writer, &(struct call_label){ .kind = MODULE_NATIVE });
	g_string_append_c(out, '{');
	write_labels(&writer, tree);
	write_markers(&writer, notes->markers.strings);
	write_owners(tree, out);
	if (!tree->before.self && !profile_has_times(profile))
		write_timeline(&writer, profile);
	if (!tree->before.self)
		write_code(profile, out);
	write_kinds(&writer.kinds, out);
	write_strings(writer.strings.strings, out);
	g_string_append_c(out, '}');
	intern_table_clear(&writer.kinds);
	string_pool_clear(&writer.strings);
}
