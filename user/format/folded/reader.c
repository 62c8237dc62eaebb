#include "resolve/base/text_lines.h"
#include "user/format/folded/folded.h"
#include "user/format/node_forecast.h"
#include "user/profile/tier_buckets.h"

#define MAX_COUNT (UINT64_C(1) << 48)
#define MAX_LINE_SIZE (64 * MIB)

struct reader {
	struct profile *profile;
	struct input_budget *budget;
	struct string_pool names; /* each has the number of its location */
	GString *line;
};

/*
 * Names stay as they are written, but the suffixes that flame graphs know tell their kind. An
 * inlined function is of the kind of its caller; async-profiler marks low tiers with a digit.
 */
static uint32_t module_of(struct profile *profile, const char *name, uint32_t caller)
{
	if (g_str_has_suffix(name, "_[k]"))
		return profile_add_kernel_module(profile);
	if (g_str_has_suffix(name, "_[j]") || g_str_has_suffix(name, "_[0]") ||
	    g_str_has_suffix(name, "_[1]") || !strcmp(name, UNNAMED_JIT_NAME) ||
	    (g_str_has_suffix(name, "_[i]") && tier_of_frame(profile, caller)))
		return profile_add_jit_module(profile, tier_unknown());
	return profile_add_module(profile, (struct module){ .limit = 1 });
}

static void add_location(struct reader *reader, const char *name, uint32_t caller)
{
	struct profile *profile = reader->profile;

	budget_spend(reader->budget, COST_OF_ELEMENT);
	if (!strcmp(name, TRUNCATED_NAME))
		profile_add_marker(profile, name);
	else
		profile_set_name(profile,
				 profile_add_location(profile, module_of(profile, name, caller), 0),
				 name);
}

/* Takes some names off the text, which becomes NULL after the last. Gives how many. */
static size_t add_frames(struct reader *reader, const char **text, uint32_t *stack)
{
	struct text_span names[MAX_SPANS];
	uint32_t locations[MAX_SPANS];
	size_t count = 0;

	for (; *text && count < MAX_SPANS; count++) {
		const char *end = strchrnul(*text, ';');

		names[count] =
			(struct text_span){ .start = *text, .length = (size_t)(end - *text) };
		*text = *end ? end + 1 : NULL;
	}
	string_pool_numbers(&reader->names, names, count, locations);
	for (size_t i = 0; i < count; i++) {
		if (locations[i] == reader->profile->locations->len)
			add_location(reader, reader->names.strings->pdata[locations[i]], *stack);
		*stack = profile_add_call(reader->profile, *stack, locations[i]);
	}
	return count;
}

static bool parse_count(const char *text, uint64_t *count, GError **error)
{
	if (!*text || text[strspn(text, "0123456789")])
		return fail(
			error,
			"does not end in a whole count; folded lines are \"root;...;leaf COUNT\"");
	*count = g_ascii_strtoull(text, NULL, 10);
	return *count <= MAX_COUNT || fail(error, "has a count over the limit of 2^48");
}

static bool add_line(struct reader *reader, struct text_line line, GError **error)
{
	char *text = g_string_append_len(g_string_truncate(reader->line, 0), line.start,
					 line.end - line.start)
			     ->str;
	uint32_t earlier_nodes = intern_table_count(&reader->profile->stacks);
	size_t split = strlen(text);
	struct sample sample = { 0 };
	uint64_t count = 0;

	while (split && !g_ascii_isspace(text[split - 1]))
		split--;
	if (!parse_count(split ? text + split : "", &count, error))
		return false;
	text[split] = '\0';

	char *rest = g_strchomp(text);
	size_t depth = 0;

	sample.thread = profile_add_thread(reader->profile,
					   (struct thread){ .process = strsep(&rest, ";") });
	for (const char *names = rest; names;) {
		depth += add_frames(reader, &names, &sample.stack);
		if (depth > MAX_INPUT_DEPTH)
			return fail(error, "has over %d frames", MAX_INPUT_DEPTH);
	}
	budget_spend(reader->budget,
		     (uint64_t)(intern_table_count(&reader->profile->stacks) - earlier_nodes) *
			     COST_OF_STACK_NODE);
	sample.count = sample.value = count;
	if (count)
		profile_add_sample(reader->profile, sample);
	return true;
}

static size_t count_bytes(const uint8_t *bytes, size_t size, uint8_t wanted)
{
	const uint8_t *end = bytes + size;
	size_t count = 0;

	for (; (bytes = memchr(bytes, wanted, (size_t)(end - bytes))); bytes++)
		count++;
	return count;
}

static bool scan_lines(const uint8_t *bytes, size_t size, struct input_scan *scan, GError **error)
{
	size_t newlines = count_bytes(bytes + scan->position, size - scan->position, '\n');
	size_t returns = count_bytes(bytes + scan->position, size - scan->position, '\r');

	scan->elements += MAX(newlines, returns);
	scan->position = size;
	if (newlines || returns)
		scan->last_line_end = size;
	return size - scan->last_line_end <= MAX_LINE_SIZE ||
	       fail(error, "it has a line over the limit of 64 MiB");
}

static bool is_comment(struct text_line line)
{
	return *line.start == '#' && !memchr(line.start, ';', (size_t)(line.end - line.start));
}

static bool add_lines(struct reader *reader, const char *text, size_t size, GError **error)
{
	struct text_lines lines = text_lines_of(text, size);
	struct text_line line;
	size_t number = 1;

	for (bool is_last = false; !is_last;
	     number += lines.position > text && lines.position[-1] == '\n') {
		is_last = !text_lines_next(&lines, &line);
		if (is_last)
			line = text_lines_rest(&lines);
		if (line.start == line.end || is_comment(line))
			continue;
		if (!add_line(reader, line, error)) {
			g_prefix_error(error, "line %zu ", number);
			return false;
		}
		if (reader->budget->is_exceeded)
			return fail(error, BUDGET_PROBLEM);
	}
	return intern_table_count(&reader->profile->threads) ||
	       fail(error, "it has no stacks, only blank lines or comments");
}

/* Processes share nodes, so a line's hash starts after its first name. */
static bool stacks_may_fit(const uint8_t *bytes, size_t size, struct input_budget *budget)
{
	struct node_forecast forecast;
	bool is_in_stack = false;
	uint64_t hash = 0;

	if (!node_forecast_is_needed(budget, size))
		return true;
	node_forecast_init(&forecast, budget);
	for (size_t i = 0; i < size; i++) {
		hash = is_in_stack ? hash_pair(hash, bytes[i]) : 0;
		if (bytes[i] == ';' && !node_forecast_add(&forecast, hash))
			break;
		is_in_stack =
			bytes[i] == ';' || (is_in_stack && bytes[i] != '\n' && bytes[i] != '\r');
	}
	node_forecast_clear(&forecast);
	return !budget->is_exceeded;
}

static struct profile *read_profile(const uint8_t *bytes, size_t size, struct input_budget *budget,
				    struct value_choice *choice, GError **error)
{
	g_autoptr(GString) line = g_string_new(NULL);
	g_autoptr(profile_t) profile = profile_new(UNTYPED_SAMPLES, "count");
	struct reader reader = { .profile = profile, .budget = budget, .line = line };

	if (choice->is_required && strcmp(choice->wanted, UNTYPED_SAMPLES) != 0) {
		fail(error, "folded stacks have no sample types for --value to choose from");
		return NULL;
	}
	if (!stacks_may_fit(bytes, size, budget)) {
		fail(error, BUDGET_PROBLEM);
		return NULL;
	}
	reader.names = string_pool_new();

	bool succeeded = add_lines(&reader, (const char *)bytes, size, error);

	string_pool_clear(&reader.names);
	return succeeded ? g_steal_pointer(&profile) : NULL;
}

const struct format_reader folded_reader = {
	.elements = "lines",
	.scan = scan_lines,
	.read = read_profile,
};
