#include "user/format/registry.h"

#include "user/format/asm/listing.h"
#include "user/format/cpuprofile/cpuprofile.h"
#include "user/format/firefox/firefox.h"
#include "user/format/folded/folded.h"
#include "user/format/heap/lifetimes.h"
#include "user/format/heap/retainers.h"
#include "user/format/html/html.h"
#include "user/format/pprof/pprof.h"
#include "user/format/speedscope/speedscope.h"
#include "user/format/text/text.h"
#include "user/format/tiers/tiers.h"

static const struct format *const formats[] = {
	&text_format,	   &folded_format,    &pprof_format,	  &html_format,
	&tiers_format,	   &asm_format,	      &firefox_format,	  &speedscope_format,
	&lifetimes_format, &retainers_format, &cpuprofile_format,
};

const struct format *format_find(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		if (formats[i]->write && !strcmp(formats[i]->name, name))
			return formats[i];
	}
	return NULL;
}

static const struct format *format_by_extension(const char *path)
{
	g_autofree char *lower = g_ascii_strdown(path, -1);

	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		for (const char *const *extension = formats[i]->extensions; *extension;
		     extension++) {
			if (g_str_has_suffix(lower, *extension))
				return formats[i];
		}
	}
	return NULL;
}

const struct format *format_of_path(const char *path)
{
	const struct format *format = format_by_extension(path);

	return format && format->write ? format : NULL;
}

bool format_can_read_path(const char *path)
{
	const struct format *format = format_by_extension(path);

	return format && format->reader;
}

const struct format_reader *format_reader_of(const uint8_t *bytes, size_t size)
{
	const struct format_reader *fallback = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		const struct format_reader *reader = formats[i]->reader;

		if (reader && !reader->recognises)
			fallback = reader;
		else if (reader && reader->recognises(bytes, size))
			return reader;
	}
	return fallback;
}

/* Each item in the list starts with a comma and a space. */
static char *finish_list(GString *list, const char *last_separator)
{
	gssize last = list->len ? strrchr(list->str, ',') - list->str : 0;

	if (last)
		g_string_insert(g_string_erase(list, last, 2), last, last_separator);
	return g_string_free(g_string_erase(list, 0, list->len ? 2 : 0), FALSE);
}

char *format_names(unsigned int uses, bool for_diff, const char *last_separator)
{
	GString *list = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		if ((formats[i]->uses & uses) == uses &&
		    (for_diff ? formats[i]->write_diff : formats[i]->write))
			g_string_append_printf(list, ", %s", formats[i]->name);
	}
	return finish_list(list, last_separator);
}

char *format_extensions(const char *last_separator)
{
	GString *list = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		for (const char *const *extension = formats[i]->extensions;
		     *extension && formats[i]->write; extension++)
			g_string_append_printf(list, ", %s", *extension);
	}
	return finish_list(list, last_separator);
}
