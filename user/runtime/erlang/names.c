#include "user/runtime/erlang/names.h"

#define ELIXIR_PREFIX "Elixir."
#define WORD_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"
#define OPERATOR_CHARACTERS "+-*/<>=!&|^~@.\\"

static bool consists_of(const char *text, const char *characters)
{
	return *text && !text[strspn(text, characters)];
}

static void append_quoted(GString *name, const char *text, char quote)
{
	g_string_append_c(name, quote);
	for (; *text; text++) {
		if (*text == quote || *text == '\\')
			g_string_append_c(name, '\\');
		g_string_append_c(name, *text);
	}
	g_string_append_c(name, quote);
}

static void append_atom(GString *name, const char *atom)
{
	if (g_ascii_islower(*atom) && consists_of(atom, WORD_CHARACTERS "@"))
		g_string_append(name, atom);
	else
		append_quoted(name, atom, '\'');
}

char *erlang_name(const char *module, const char *function, unsigned int arity)
{
	GString *name = g_string_new(NULL);

	append_atom(name, module);
	g_string_append_c(name, ':');
	append_atom(name, function);
	g_string_append_printf(name, "/%u", arity);
	return g_string_free(name, FALSE);
}

static void append_call(GString *name, const char *module, const char *function)
{
	bool is_identifier =
		g_regex_match_simple("^[\\p{Ll}\\p{Lo}_][\\p{L}\\p{N}_]*[?!]?\\z", function, 0, 0);

	g_string_append_printf(name, "%s.", module + strlen(ELIXIR_PREFIX));
	if (is_identifier || consists_of(function, OPERATOR_CHARACTERS))
		g_string_append(name, function);
	else
		append_quoted(name, function, '"');
}

char *elixir_name(const char *module, const char *function, unsigned int arity)
{
	if (!g_str_has_prefix(module, ELIXIR_PREFIX))
		return NULL;

	/* The compiler names a fun after the function that it is in, as in -total/2-fun-0-. */
	g_auto(GStrv) parts = g_regex_split_simple("^-(.+?)/(\\d+)-.*", function, 0, 0);
	GString *name = g_string_new(NULL);

	if (g_strv_length(parts) > 2) {
		g_string_printf(name, "anonymous fn/%u in ", arity);
		append_call(name, module, parts[1]);
		g_string_append_printf(name, "/%s", parts[2]);
	} else {
		append_call(name, module, function);
		g_string_append_printf(name, "/%u", arity);
	}
	return g_string_free(name, FALSE);
}
