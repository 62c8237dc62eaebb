#include "user/profile/columns.h"

#include <stdlib.h>

/* No editor shows such a line whole, so the line alone does not lead to the function. */
#define LONG_LINE 200
#define SEVERAL_COLUMNS UINT32_MAX

uint32_t function_column(const struct function *function)
{
	const char *last = strrchr(function->raw_name, ':');
	char line[sizeof(":18446744073709551615")];
	int length = g_snprintf(line, sizeof(line), ":%" G_GUINT64_FORMAT, function->start_line);

	if (!last || !g_ascii_isdigit(last[1]) || last - function->raw_name < length ||
	    strncmp(last - length, line, (size_t)length) != 0)
		return 0;
	return (uint32_t)MIN(strtoul(last + 1, NULL, 10), INT32_MAX);
}

size_t function_name_length_to_line(const struct function *function)
{
	uint32_t column = function_column(function);
	g_autofree char *place =
		g_strdup_printf(":%" G_GUINT64_FORMAT ":%u", function->start_line, column);
	bool shows_column = column && g_str_has_suffix(function->name, place);

	return shows_column ? (size_t)(strrchr(function->name, ':') - function->name)
			    : strlen(function->name);
}

static char *name_to_line(const struct function *function)
{
	return g_strndup(function->name, function_name_length_to_line(function));
}

/* The column of each name, or SEVERAL_COLUMNS. */
static GHashTable *columns_by_name(const struct profile *profile)
{
	GHashTable *columns = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (uint32_t i = 0; i < intern_table_count(&profile->functions); i++) {
		const struct function *function = profile_function(profile, i);
		uint32_t column = function_column(function);

		if (!column)
			continue;

		char *name = name_to_line(function);
		uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(columns, name));

		g_hash_table_insert(
			columns, name,
			GUINT_TO_POINTER(known && known != column ? SEVERAL_COLUMNS : column));
	}
	return columns;
}

void profile_show_columns(struct profile *profile)
{
	g_autoptr(GHashTable) columns = columns_by_name(profile);

	for (uint32_t i = 0; i < intern_table_count(&profile->functions); i++) {
		/* The table no longer finds a renamed function, which costs at most a duplicate. */
		struct function *function = intern_table_at(&profile->functions, i);
		uint32_t column = function_column(function);
		g_autofree char *name = column ? name_to_line(function) : NULL;

		if (!name || GPOINTER_TO_UINT(g_hash_table_lookup(columns, name)) <= LONG_LINE)
			continue;

		g_autofree char *whole = g_strdup_printf("%s:%u", name, column);

		function->name = profile_string(profile, whole);
	}
}
