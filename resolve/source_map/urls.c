#include "resolve/source_map/urls.h"

#define FILE_SCHEME "file://"
#define DATA_SCHEME "data:"
#define BASE64_MARK ";base64"

/* Many tools write plain paths, so a percent sign that starts no escape stands for itself. */
static char *unescape(const char *text)
{
	return g_uri_unescape_string(text, NULL) ?: g_strdup(text);
}

char *url_to_path(const char *name)
{
	if (!g_str_has_prefix(name, FILE_SCHEME "/"))
		return g_strdup(name);

	const char *path = name + strlen(FILE_SCHEME);
	g_autofree char *bare = g_strndup(path, strcspn(path, "?#"));

	return unescape(bare);
}

/* Gives the length of "scheme://host", or 0. */
static size_t origin_length(const char *url)
{
	const char *colon = url + strcspn(url, ":/");

	if (!g_str_has_prefix(colon, "://"))
		return 0;
	return (size_t)(strchrnul(colon + strlen("://"), '/') - url);
}

/* Above a URL's root, ".." is kept, since webpack's root is only the project's folder. */
static char *without_dots(const char *name)
{
	size_t origin = origin_length(name);
	const char *path = name + origin;

	if (*path != '/' || (origin && g_str_has_prefix(path, "/../")))
		return g_strdup(name);

	g_autofree char *clean = g_canonicalize_filename(path, "/");

	return g_strdup_printf("%.*s%s", (int)origin, name, clean);
}

char *url_resolve(const char *base, const char *reference)
{
	g_autofree char *plain = unescape(reference);
	g_autofree char *place = url_to_path(base);

	if (g_str_has_prefix(plain, FILE_SCHEME "/"))
		return without_dots(plain + strlen(FILE_SCHEME));
	if (*plain == '/' || strcspn(plain, ":") < strcspn(plain, "/"))
		return without_dots(plain);

	const char *slash = strrchr(place, '/');
	g_autofree char *joined =
		g_strdup_printf("%.*s%s", slash ? (int)(slash + 1 - place) : 0, place, plain);

	return without_dots(joined);
}

bool url_has_data(const char *url)
{
	return !g_ascii_strncasecmp(url, DATA_SCHEME, strlen(DATA_SCHEME));
}

bool url_decode_data(GString *url)
{
	const char *comma = strchr(url->str, ',');

	if (!comma)
		return false;

	size_t start = (size_t)(comma + 1 - url->str);
	bool is_base64 =
		start > strlen(BASE64_MARK) &&
		!g_ascii_strncasecmp(comma - strlen(BASE64_MARK), BASE64_MARK, strlen(BASE64_MARK));

	g_string_erase(url, 0, (gssize)start);
	if (strchr(url->str, '%')) {
		g_autofree char *plain = unescape(url->str);

		g_string_assign(url, plain);
	}
	if (is_base64 && strnlen(url->str, 2) == 2) {
		gsize size;

		/* GLib would drop a last group that lacks its padding. */
		while (url->len % 4)
			g_string_append_c(url, '=');
		g_base64_decode_inplace(url->str, &size);
		g_string_truncate(url, size);
	}
	return true;
}
