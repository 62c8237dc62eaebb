#include "user/format/pprof/pruning.h"

/* The file chooses the pattern, so the work of each match is bounded and paid for. */
#define MAX_MATCH_STEPS 20000
#define MAX_MATCHED_SIZE 1024
#define COST_OF_MATCH (16 * KIB)

enum verdict {
	UNTRIED,
	KEPT,
	DROPPED,
};

static GRegex *compile(const char *pattern)
{
	g_autofree char *whole =
		g_strdup_printf("(*LIMIT_MATCH=%d)^(%s)$", MAX_MATCH_STEPS, pattern);

	return *pattern ? g_regex_new(whole, G_REGEX_RAW, 0, NULL) : NULL;
}

void pruning_init(struct pruning *pruning, const char *drop, const char *keep)
{
	*pruning = (struct pruning){ .drop = compile(drop),
				     .keep = compile(keep),
				     .functions = g_byte_array_new(),
				     .cuts = g_byte_array_new() };
	/* pprof drops nothing if either pattern is bad. */
	if (*keep && !pruning->keep)
		g_clear_pointer(&pruning->drop, g_regex_unref);
}

void pruning_clear(struct pruning *pruning)
{
	g_clear_pointer(&pruning->drop, g_regex_unref);
	g_clear_pointer(&pruning->keep, g_regex_unref);
	g_byte_array_unref(pruning->functions);
	g_byte_array_unref(pruning->cuts);
}

static uint8_t *byte_at(GByteArray *bytes, uint32_t index)
{
	while (bytes->len <= index)
		g_byte_array_append(bytes, &(uint8_t){ 0 }, 1);
	return &bytes->data[index];
}

/* Patterns are matched against names without their parameters. */
static char *bare_name(const char *name)
{
	const char *start = name + (*name == '.');
	const char *end = start;

	while (*end && end - start < MAX_MATCHED_SIZE) {
		if (g_str_has_prefix(end, "(anonymous namespace)") ||
		    g_str_has_prefix(end, "operator()"))
			end = strchr(end, ')');
		else if (*end == '(')
			break;
		end++;
	}
	return g_strndup(start, (size_t)(end - start));
}

static bool matches(struct pruning *pruning, struct pprof_parts *parts, const GRegex *pattern,
		    const char *name)
{
	g_autoptr(GError) error = NULL;
	bool is_match = pattern && pprof_spend(parts, COST_OF_MATCH) &&
			g_regex_match_full(pattern, name, -1, 0, 0, NULL, &error);

	if (error)
		parts->is_corrupt = pruning->is_too_slow = true;
	return is_match;
}

static bool is_dropped(struct pruning *pruning, struct pprof_parts *parts, uint32_t function)
{
	uint8_t *verdict = byte_at(pruning->functions, function);

	if (*verdict == UNTRIED) {
		g_autofree char *name = bare_name(profile_function(parts->profile, function)->name);

		*verdict = matches(pruning, parts, pruning->drop, name) &&
					   !matches(pruning, parts, pruning->keep, name)
				   ? DROPPED
				   : KEPT;
	}
	return *verdict == DROPPED;
}

size_t pruning_add_location(struct pruning *pruning, struct pprof_parts *parts, uint32_t location,
			    const struct source_line *lines, size_t count)
{
	size_t dropped = pruning->drop ? count : 0;

	while (dropped && !is_dropped(pruning, parts, lines[dropped - 1].function))
		dropped--;
	if (dropped)
		*byte_at(pruning->cuts, location) = dropped == count ? CUT_LOCATION : CUT_CALLEES;
	return dropped == count ? 0 : dropped;
}

enum cut pruning_cut_at(const struct pruning *pruning, uint32_t location)
{
	return location < pruning->cuts->len ? pruning->cuts->data[location] : CUT_NOTHING;
}
