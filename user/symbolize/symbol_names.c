#include "user/symbolize/symbol_names.h"

#include "resolve/names/jit_names.h"

#define MAX_TEXT_SIZE (4 * MIB) /* for a file */

struct symbol_names {
	struct string_pool symbols;
	GArray *names; /* by the symbol's number */
	GStringChunk *texts;
	size_t text_size;
};

static G_DEFINE_QUARK(symbol_names, symbol_names);

static void free_names(void *data)
{
	struct symbol_names *names = data;

	string_pool_clear(&names->symbols);
	g_array_unref(names->names);
	g_string_chunk_free(names->texts);
	g_free(names);
}

static struct symbol_names *names_of(struct mapped_file *file)
{
	struct symbol_names *names =
		g_datalist_id_get_data(&file->attachments, symbol_names_quark());

	if (names && names->text_size + names->symbols.text_size < MAX_TEXT_SIZE)
		return names;
	names = g_new(struct symbol_names, 1);
	*names = (struct symbol_names){
		.symbols = string_pool_new(),
		.names = g_array_new(FALSE, FALSE, sizeof(struct symbol_name)),
		.texts = g_string_chunk_new(4 * KIB),
	};
	g_datalist_id_set_data_full(&file->attachments, symbol_names_quark(), names, free_names);
	return names;
}

static const char *keep(struct symbol_names *names, const char *text)
{
	names->text_size += strlen(text) + 1;
	return g_string_chunk_insert(names->texts, text);
}

static struct symbol_name make_name(struct symbol_names *names, const struct native_symbol *symbol,
				    const char *kept_symbol)
{
	g_autofree char *builtin = jit_name_of_symbol(symbol->name);

	if (!builtin) {
		g_autofree char *demangled = native_display_name(symbol, "", 0);

		return (struct symbol_name){ .name = keep(names, demangled),
					     .raw_name = kept_symbol };
	}

	struct jit_name parts = jit_name_parse(builtin);
	struct symbol_name name = { .tier = parts.tier };

	name.name = keep(names, parts.function);
	name.raw_name = keep(names, builtin);
	jit_name_clear(&parts);
	return name;
}

struct symbol_name *symbol_name_of(struct mapped_file *file, const struct native_symbol *symbol)
{
	struct symbol_names *names = names_of(file);
	uint32_t number = string_pool_number(&names->symbols, symbol->name, strlen(symbol->name));

	if (number == names->names->len) {
		struct symbol_name name =
			make_name(names, symbol, names->symbols.strings->pdata[number]);

		g_array_append_val(names->names, name);
	}
	return &g_array_index(names->names, struct symbol_name, number);
}
