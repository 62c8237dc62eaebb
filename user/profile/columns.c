#include "user/profile/columns.h"

#include <stdlib.h>

/* No editor shows such a line whole, so the line alone does not lead to the function. */
#define LONG_LINE 200
#define SEVERAL_COLUMNS UINT32_MAX

/* Gives the column if the name ends in ":LINE:COLUMN", and else 0. */
static uint32_t column_in(const char *name, uint64_t line)
{
	const char *last = strrchr(name, ':');
	const char *digit = last;

	if (!last || !g_ascii_isdigit(last[1]))
		return 0;
	do {
		if (digit == name || *--digit != (char)('0' + line % 10))
			return 0;
	} while (line /= 10);
	if (digit == name || digit[-1] != ':')
		return 0;
	return (uint32_t)MIN(strtoul(last + 1, NULL, 10), INT32_MAX);
}

uint32_t function_column(const struct function *function)
{
	return column_in(function->raw_name, function->start_line);
}

size_t function_name_length_to_line(const struct function *function)
{
	uint32_t column = function_column(function);
	bool shows_column = column && column_in(function->name, function->start_line) == column;

	return shows_column ? (size_t)(strrchr(function->name, ':') - function->name)
			    : strlen(function->name);
}

void profile_show_columns(struct profile *profile)
{
	uint32_t count = intern_table_count(&profile->functions);
	struct string_pool names = string_pool_new();
	g_autofree uint32_t *columns =
		g_new0(uint32_t, count + 1); /* by name; or SEVERAL_COLUMNS */
	g_autofree uint32_t *names_of_functions = g_new0(uint32_t, count + 1); /* + 1 */

	for (uint32_t i = 0; i < count; i++) {
		const struct function *function = profile_function(profile, i);
		uint32_t column = function_column(function);

		if (!column)
			continue;

		uint32_t name = string_pool_number(&names, function->name,
						   function_name_length_to_line(function));

		columns[name] = columns[name] && columns[name] != column ? SEVERAL_COLUMNS : column;
		names_of_functions[i] = name + 1;
	}
	for (uint32_t i = 0; i < count; i++) {
		/* The table no longer finds a renamed function, which costs at most a duplicate. */
		struct function *function = intern_table_at(&profile->functions, i);
		uint32_t name = names_of_functions[i] - 1;

		if (!names_of_functions[i] || columns[name] <= LONG_LINE)
			continue;

		g_autofree char *whole =
			g_strdup_printf("%s:%u", (const char *)names.strings->pdata[name],
					function_column(function));

		function->name = profile_string(profile, whole);
	}
	string_pool_clear(&names);
}
