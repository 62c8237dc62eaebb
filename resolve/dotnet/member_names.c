#include "resolve/dotnet/member_names.h"

#define TYPE_FLAGS 0
#define TYPE_NAME 1
#define TYPE_NAMESPACE 2
#define METHOD_NAME 3
#define NESTED_TYPE 0
#define ENCLOSING_TYPE 1

#define VISIBILITY_MASK 7
#define FIRST_NESTED_VISIBILITY 2
#define MAX_NESTING 32

/* Returns 0 if the table, which is sorted, does not list the type. */
static uint32_t enclosing_type(const struct metadata *metadata, uint32_t type)
{
	uint32_t low = 1;
	uint32_t found;

	for (uint32_t high = metadata->tables[TABLE_NESTED_CLASS].rows + 1; low < high;) {
		uint32_t middle = low + (high - low) / 2;

		if (!metadata_cell(metadata, TABLE_NESTED_CLASS, middle, NESTED_TYPE, &found))
			return 0;
		if (found == type)
			return metadata_cell(metadata, TABLE_NESTED_CLASS, middle, ENCLOSING_TYPE,
					     &found)
				       ? found
				       : 0;
		if (found < type)
			low = middle + 1;
		else
			high = middle;
	}
	return 0;
}

char *metadata_type_name(const struct metadata *metadata, uint32_t row)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (int depth = 0; depth < MAX_NESTING; depth++) {
		g_autofree char *name = metadata_string(metadata, TABLE_TYPE_DEF, row, TYPE_NAME);
		g_autofree char *space =
			metadata_string(metadata, TABLE_TYPE_DEF, row, TYPE_NAMESPACE);
		uint32_t flags;

		if (!name || !space ||
		    !metadata_cell(metadata, TABLE_TYPE_DEF, row, TYPE_FLAGS, &flags))
			return NULL;
		g_string_prepend(text, name);
		if (*space)
			g_string_prepend(g_string_prepend_c(text, '.'), space);
		if ((flags & VISIBILITY_MASK) < FIRST_NESTED_VISIBILITY)
			return g_strdup(text->str);
		g_string_prepend_c(text, '+');
		row = enclosing_type(metadata, row);
	}
	return NULL;
}

char *metadata_method_name(const struct metadata *metadata, uint32_t row)
{
	return metadata_string(metadata, TABLE_METHOD_DEF, row, METHOD_NAME);
}

static char *with_first_arguments(const char *type, char *const *arguments, uint64_t count)
{
	GString *text = g_string_new(type);
	uint64_t i = 0;

	for (; arguments && arguments[i] && i < count; i++)
		g_string_append(g_string_append_c(text, i ? ',' : '['), arguments[i]);
	return g_string_free(g_string_append(text, i ? "]" : ""), FALSE);
}

char *instantiated_name(const char *type, char *const *arguments)
{
	return with_first_arguments(type, arguments, UINT64_MAX);
}

static uint64_t count_parameters(const char *type)
{
	uint64_t count = 0;

	while ((type = strchr(type, '`')))
		count += g_ascii_strtoull(++type, NULL, 10);
	return count;
}

/* The type is Outer+<Method>d__3, or Outer+<<Method>b__0>d for a lambda. */
char *state_machine_source_name(const char *type, char *const *arguments, const char *method)
{
	const char *start = g_strrstr(type, "+<");
	const char *end = start ? strrchr(start, '>') : NULL;

	if (strcmp(method, "MoveNext") != 0 || !end || end[1] != 'd' || strchr(end, '+'))
		return NULL;

	g_autofree char *outer = g_strndup(type, (size_t)(start - type));
	g_autofree char *written = g_strndup(start + 2, (size_t)(end - start - 2));
	/* The arguments after the outer type's are those of the method. */
	g_autofree char *owner = with_first_arguments(outer, arguments, count_parameters(outer));

	/* The compiler has replaced the dots in the name of an interface's method. */
	return g_strconcat(owner, "::", g_strdelimit(written, "-", '.'), NULL);
}
