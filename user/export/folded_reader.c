#include "resolve/text_lines.h"
#include "user/export/folded.h"
#include "user/export/input_file.h"

#define MAX_COUNT (UINT64_C(1) << 48)

struct reader {
	struct profile *profile;
	GHashTable *locations; /* by name; number + 1 */
};

/* Names stay as they are written, but the suffixes that flame graphs know tell their kind. */
static uint32_t module_of(struct profile *profile, const char *name)
{
	if (g_str_has_suffix(name, "_[k]"))
		return profile_add_kernel_module(profile);
	if (g_str_has_suffix(name, "_[j]") || g_str_has_suffix(name, "_[i]") ||
	    !strcmp(name, UNNAMED_JIT_NAME))
		return profile_add_jit_module(profile, tier_unknown());
	return profile_add_module(profile, (struct module){ .limit = 1 });
}

static uint32_t location_of(struct reader *reader, const char *name)
{
	uint32_t location = GPOINTER_TO_UINT(g_hash_table_lookup(reader->locations, name));

	if (location)
		return location - 1;
	if (!strcmp(name, TRUNCATED_NAME)) {
		location = profile_add_marker(reader->profile, name);
	} else {
		location =
			profile_add_location(reader->profile, module_of(reader->profile, name), 0);
		profile_set_name(reader->profile, location, name);
	}
	g_hash_table_insert(reader->locations, g_strdup(name), GUINT_TO_POINTER(location + 1));
	return location;
}

static bool add_line(struct reader *reader, struct text_line line, GError **error)
{
	g_autofree char *text = g_strndup(line.start, (size_t)(line.end - line.start));
	size_t split = strlen(text);
	struct sample sample = { 0 };
	guint64 count;

	while (split && !g_ascii_isspace(text[split - 1]))
		split--;
	if (!split || !g_ascii_string_to_unsigned(text + split, 10, 0, MAX_COUNT, &count, NULL))
		return fail(
			error,
			"does not end in a whole count; folded lines are \"root;...;leaf COUNT\"");
	text[split] = '\0';

	char *rest = g_strchomp(text);
	size_t depth = 0;

	sample.thread = profile_add_thread(reader->profile,
					   (struct thread){ .process = strsep(&rest, ";") });
	for (const char *name; (name = strsep(&rest, ";"));) {
		if (++depth > MAX_INPUT_DEPTH)
			return fail(error, "has over %d frames", MAX_INPUT_DEPTH);
		sample.stack =
			profile_add_call(reader->profile, sample.stack, location_of(reader, name));
	}
	sample.count = sample.value = count;
	if (count)
		profile_add_sample(reader->profile, sample);
	return true;
}

bool folded_read(const char *text, size_t size, struct profile **profile, GError **error)
{
	g_autoptr(GHashTable) locations =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct text_lines lines = text_lines_of(text, size);
	struct text_line line;
	size_t number = 1;

	if (!input_expect_type(profile, FOLDED_TYPE, "count", error))
		return false;

	struct reader reader = { *profile, locations };

	for (bool is_last = false; !is_last;
	     number += lines.position > text && lines.position[-1] == '\n') {
		is_last = !text_lines_next(&lines, &line);
		if (is_last)
			line = text_lines_rest(&lines);
		if (line.start == line.end ||
		    (*line.start == '#' &&
		     !memchr(line.start, ';', (size_t)(line.end - line.start))))
			continue;
		if (!add_line(&reader, line, error)) {
			g_prefix_error(error, "line %zu ", number);
			return false;
		}
	}
	return true;
}
