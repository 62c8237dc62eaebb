#include "user/format/tiers/tiers.h"

#include "resolve/base/printable.h"
#include "user/profile/engine_entries.h"
#include "user/profile/summary.h"
#include "user/profile/tier_buckets.h"
#include "user/profile/weights.h"

#define MIN_SHOWN_PERCENT 0.1
#define HOT_PERCENT 1.0
#define MAX_LISTED 20
#define MAX_TREE_DEPTH 64
#define MANY_COMPILATIONS 3

/* A node in any of the view's trees. */
struct row {
	const char *name;
	const struct tier *tier;
	uint64_t weight;
	bool was_optimised;
	GHashTable *children; /* by the address of their names, which may be long; or NULL */
};

struct report {
	const struct profile *profile;
	unsigned int depth;
	const char **engine_parts; /* by function */
	struct row buckets;	   /* a tier, then the engine functions under it */
	struct row files;	   /* a file, then a tier */
	struct row functions;	   /* a function, then a tier */
	GString *out;
};

static void clear_row(struct row *row)
{
	g_clear_pointer(&row->children, g_hash_table_unref);
}

static void free_row(void *row)
{
	clear_row(row);
	g_free(row);
}

/* The name must outlast the row, and be the one copy of its text. */
static struct row *add_to(struct row *parent, const char *name, uint64_t weight)
{
	if (!parent->children)
		parent->children = g_hash_table_new_full(NULL, NULL, NULL, free_row);

	struct row *row = g_hash_table_lookup(parent->children, name);

	if (!row) {
		row = g_new0(struct row, 1);
		row->name = name;
		g_hash_table_insert(parent->children, (void *)name, row);
	}
	row->weight += weight;
	return row;
}

static struct row *add_to_tier(struct row *parent, const struct tier *tier, uint64_t weight)
{
	g_autofree char *title = tier_title(tier);
	struct row *row = add_to(parent, g_intern_string(title), weight);

	row->tier = tier;
	return row;
}

static int compare_heaviest_first(const void *left, const void *right)
{
	const struct row *first = left;
	const struct row *second = right;

	if (first->weight == second->weight)
		return strcmp(first->name, second->name);
	return first->weight < second->weight ? 1 : -1;
}

static int compare_lowest_tier_first(const void *left, const void *right)
{
	const struct row *first = left;
	const struct row *second = right;
	int order = (int)first->tier->level - (int)second->tier->level;

	return order ? order : strcmp(first->name, second->name);
}

static GList *children_of(const struct row *row, GCompareFunc compare)
{
	return row->children ? g_list_sort(g_hash_table_get_values(row->children), compare) : NULL;
}

/* The names from the leaf up to the charged frame, or to the outermost known entry below it. */
static void collect_engine_path(const struct report *report, uint32_t stack, uint32_t charged,
				GPtrArray *path)
{
	const struct profile *profile = report->profile;
	const char *part = NULL;
	bool has_kernel = false;

	for (; stack != charged; stack = profile_stack(profile, stack)->caller) {
		const struct location *location =
			profile_location(profile, profile_stack(profile, stack)->location);
		uint32_t function = profile_outer_function_number(profile, location);
		enum module_kind kind = profile_module(profile, location->module)->kind;

		part = report->engine_parts[function] ? report->engine_parts[function] : part;
		if (kind == MODULE_KERNEL && !has_kernel)
			g_ptr_array_add(path, "[kernel]");
		has_kernel |= kind == MODULE_KERNEL;
		if (kind == MODULE_NATIVE)
			g_ptr_array_add(path, (char *)profile_function(profile, function)->name);
	}
	while (charged == EMPTY_STACK && path->len > 1 &&
	       is_start_up_function(path->pdata[path->len - 1]))
		g_ptr_array_set_size(path, (gint)path->len - 1);
	if (part) {
		g_ptr_array_set_size(path, 0);
		g_ptr_array_add(path, (char *)part);
	}
}

/* An interpreter's handlers are charged to its tier, but the function is the one that they run. */
static const struct function *charged_function(const struct profile *profile, uint32_t stack)
{
	const struct function *function =
		profile_outer_function(profile, profile_stack(profile, stack)->location);
	uint32_t caller = profile_stack(profile, stack)->caller;
	bool works_for_caller = g_str_has_prefix(function->name, "BytecodeHandler:") ||
				!strcmp(function->name, INLINED_NAME);

	if (works_for_caller && caller != EMPTY_STACK)
		return profile_outer_function(profile, profile_stack(profile, caller)->location);
	return function;
}

/* Builtins, stubs, handlers and regular expressions work for the code that called them. */
static const char *charged_file(const struct profile *profile, uint32_t stack)
{
	for (; stack != EMPTY_STACK; stack = profile_stack(profile, stack)->caller) {
		const struct tier *tier = tier_of_frame(profile, stack);
		const struct function *function =
			profile_outer_function(profile, profile_stack(profile, stack)->location);
		bool is_helper = !tier || tier->level == TIER_STUB || tier->level == TIER_REGEXP ||
				 (tier->level == TIER_INTERPRETER && !*function->file);

		if (!is_helper)
			return function->file;
	}
	return "";
}

static void charge(struct report *report, const struct sample *sample)
{
	const struct profile *profile = report->profile;
	uint64_t weight = sample->value;
	uint32_t charged = charged_frame(profile, sample->stack);
	const struct tier *tier = tier_of_frame(profile, charged);
	struct row *row = add_to_tier(&report->buckets, tier, weight);
	const char *file = charged_file(profile, charged);
	g_autoptr(GPtrArray) path = g_ptr_array_new();

	report->buckets.weight += weight;
	collect_engine_path(report, sample->stack, charged, path);
	for (guint i = 0; i < MIN(path->len, MIN(report->depth, MAX_TREE_DEPTH)); i++)
		row = add_to(row, path->pdata[path->len - 1 - i], weight);
	if (*file)
		add_to_tier(add_to(&report->files, file, weight), tier, weight);
	if (!tier || tier->level < TIER_INTERPRETER)
		return;

	const struct function *function = charged_function(profile, charged);

	add_to_tier(add_to(&report->functions, function->name, weight), tier, weight);
}

static double share_of(const struct report *report, const struct row *row)
{
	return percent(row->weight, report->buckets.weight);
}

static void write_row(const struct report *report, const struct row *row, unsigned int indent)
{
	g_autofree char *name = printable(row->name);

	g_string_append_printf(report->out, "%6.1f%%  %*s%s", share_of(report, row),
			       (int)indent * 2, "", name);
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_TREE_DEPTH bounds it */
static void write_tree(const struct report *report, const struct row *parent, unsigned int indent)
{
	g_autoptr(GList) rows = children_of(parent, compare_heaviest_first);

	for (const GList *link = rows;
	     link && (!indent || share_of(report, link->data) >= MIN_SHOWN_PERCENT);
	     link = link->next) {
		write_row(report, link->data, indent);
		g_string_append_c(report->out, '\n');
		write_tree(report, link->data, indent + 1);
	}
}

static bool is_any(const struct row *row G_GNUC_UNUSED)
{
	return true;
}

/* One that was inlined, or that only called others, is charged nothing in its optimised form. */
static void mark_optimised(const struct report *report)
{
	const struct profile *profile = report->profile;
	GHashTable *functions = report->functions.children;

	for (uint32_t i = 0; functions && i < profile->locations->len; i++) {
		const struct location *location = profile_location(profile, i);
		const struct source_line *lines = profile_lines(profile, location);
		const struct tier *tier = profile_module(profile, location->module)->tier;

		if (!tier || tier->level < TIER_MIDDLE)
			continue;
		for (uint32_t line = 0; line < location->line_count; line++) {
			struct row *row = g_hash_table_lookup(
				functions, profile_function(profile, lines[line].function)->name);

			if (row)
				row->was_optimised = true;
		}
	}
}

static bool stayed_low(const struct row *function)
{
	g_autoptr(GList) tiers = children_of(function, compare_lowest_tier_first);
	const struct tier *highest = ((const struct row *)g_list_last(tiers)->data)->tier;

	return !function->was_optimised && tier_has_optimiser_above(highest);
}

static void write_by_tier(const struct report *report, const char *heading,
			  const struct row *parent, double min_share,
			  bool (*is_wanted)(const struct row *), const char *separator)
{
	g_autoptr(GList) rows = children_of(parent, compare_heaviest_first);
	size_t listed = 0;

	g_string_append_printf(report->out, "\n%s\n", heading);
	for (const GList *link = rows;
	     link && listed < MAX_LISTED && share_of(report, link->data) >= min_share;
	     link = link->next) {
		g_autoptr(GList) tiers = children_of(link->data, compare_lowest_tier_first);

		if (!is_wanted(link->data))
			continue;
		listed++;
		write_row(report, link->data, 0);
		for (const GList *tier = tiers; tier; tier = tier->next)
			g_string_append_printf(report->out, "%s%s %.1f%%",
					       tier == tiers ? "  (" : separator,
					       ((const struct row *)tier->data)->tier->name,
					       share_of(report, tier->data));
		g_string_append(report->out, ")\n");
	}
	g_string_append(report->out, listed ? "" : "   none\n");
}

/*
 * Only the versions that a sample fell in, or under, can be known. Overloads share a name, so each
 * is counted apart and the name gets the highest count. Java's lambdas have no line to tell by.
 */
static void count_compilations(const struct profile *profile, struct row *names,
			       struct string_pool *texts)
{
	g_autofree bool *is_counted = g_new0(bool, intern_table_count(&profile->versions) + 1);

	for (uint32_t i = EMPTY_STACK + 1; i < intern_table_count(&profile->stacks); i++) {
		uint32_t location = profile_stack(profile, i)->location;
		uint32_t version = profile_location(profile, location)->version;
		const struct tier *tier = tier_of_frame(profile, i);

		if (!version || is_counted[version] || !tier || tier->level < TIER_MIDDLE)
			continue;
		is_counted[version] = true;

		const struct function *function = profile_outer_function(profile, location);

		if (!function->start_line && !strcmp(tier->runtime, "hotspot"))
			continue;

		g_autofree char *name = g_strdup_printf("%s [%s]", function->name, tier->name);
		g_autofree char *overload = g_strdup_printf("%p", (const void *)function);
		struct row *row = add_to(names, string_pool_add(texts, name), 0);
		uint64_t count = add_to(row, string_pool_add(texts, overload), 1)->weight;

		row->weight = MAX(row->weight, count);
	}
}

static void write_recompiled(const struct report *report)
{
	struct string_pool texts = string_pool_new();
	struct row all = { 0 };
	size_t listed = 0;

	count_compilations(report->profile, &all, &texts);

	g_autoptr(GList) rows = children_of(&all, compare_heaviest_first);

	g_string_append(report->out, "\nCompiled again and again\n");
	for (const GList *link = rows; link && listed < MAX_LISTED; link = link->next, listed++) {
		const struct row *row = link->data;
		g_autofree char *name = printable(row->name);

		if (row->weight < MANY_COMPILATIONS)
			break;
		g_string_append_printf(report->out, "%6ux  %s\n", (unsigned int)row->weight, name);
	}
	g_string_append(report->out, listed ? "" : "   none\n");
	clear_row(&all);
	string_pool_clear(&texts);
}

void tiers_view(const struct profile *profile, const struct render_options *options, GString *out)
{
	g_autofree const char **parts =
		g_new(const char *, intern_table_count(&profile->functions) + 1);
	struct report report = {
		.profile = profile, .depth = options->depth, .engine_parts = parts, .out = out
	};

	for (uint32_t i = 0; i < intern_table_count(&profile->functions); i++)
		parts[i] = engine_part_entered_by(profile_function(profile, i)->name);
	for (uint32_t i = 0; i < profile_sample_count(profile); i++)
		charge(&report, profile_sample(profile, i));
	mark_optimised(&report);
	write_total_weight(profile, out);
	g_string_append(out, "By kind of code, with the engine functions called from it\n");
	write_tree(&report, &report.buckets, 0);
	write_by_tier(&report, "By source file", &report.files, MIN_SHOWN_PERCENT, is_any, ", ");
	write_by_tier(&report, "Hot functions, through their tiers", &report.functions, HOT_PERCENT,
		      is_any, " > ");
	write_by_tier(&report, "Hot functions that stayed in a low tier", &report.functions,
		      HOT_PERCENT, stayed_low, " > ");
	write_recompiled(&report);
	clear_row(&report.buckets);
	clear_row(&report.files);
	clear_row(&report.functions);
}

const struct format tiers_format = {
	.name = "tiers",
	.uses = FORMAT_USES_DEPTH,
	.write = tiers_view,
};
