#include "user/runtime/php/layout.h"

static const struct php_layout layouts[] = {
#include "user/runtime/php/layouts.inc"
};

const struct php_layout *php_layout_of(const char *version)
{
	/* The layout of a release is settled with its first candidate. */
	if (g_regex_match_simple("^\\d+\\.\\d+\\.0(alpha|beta|-dev)", version, G_REGEX_RAW, 0))
		return NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
		g_autofree char *release =
			g_strdup_printf("%u.%u.", layouts[i].major, layouts[i].minor);

		if (g_str_has_prefix(version, release))
			return &layouts[i];
	}
	return NULL;
}
