#include "resolve/base/printable.h"

static bool is_plain_ascii(const char *text)
{
	while (g_ascii_isprint(*text))
		text++;
	return !*text;
}

char *printable(const char *text)
{
	if (is_plain_ascii(text))
		return g_strdup(text);

	g_autofree char *valid = g_utf8_make_valid(text, -1);
	GString *safe = g_string_new(NULL);

	for (const char *next = valid; *next; next = g_utf8_next_char(next)) {
		gunichar character = g_utf8_get_char(next);
		GUnicodeType type = g_unichar_type(character);

		if (character == '\n' || character == '\r' || character == '\t' ||
		    type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR)
			character = ' ';
		else if (type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT)
			character = '?';
		g_string_append_unichar(safe, character);
	}
	return g_string_free(safe, FALSE);
}

char *printable_vprintf(const char *format, va_list arguments)
{
	g_autofree char *text = g_strdup_vprintf(format, arguments);

	return printable(text);
}

void append_json_string(GString *out, const char *text)
{
	g_autofree char *safe = printable(text);

	g_string_append_c(out, '"');
	for (const char *next = safe; *next; next++) {
		if (*next == '"' || *next == '\\')
			g_string_append_c(out, '\\');
		/* Any other way of writing it could end the script element, or open a comment. */
		if (*next == '<' && (next[1] == '/' || next[1] == '!' || (next[1] | 0x20) == 's'))
			g_string_append(out, "\\u003c");
		else
			g_string_append_c(out, *next);
	}
	g_string_append_c(out, '"');
}
