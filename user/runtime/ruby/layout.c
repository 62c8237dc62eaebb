#include "user/runtime/ruby/layout.h"

static const struct ruby_layout layouts[] = {
#ifdef ARCH_aarch64
#include "user/runtime/ruby/aarch64/layouts.inc"
#else
#include "user/runtime/ruby/x86_64/layouts.inc"
#endif
};

const struct ruby_layout *ruby_layout_find(const char *version)
{
	const struct ruby_layout *found = NULL;
	guint64 release;

	if (!g_regex_match_simple("^\\d\\.\\d\\.", version, G_REGEX_RAW, 0) ||
	    !g_ascii_string_to_unsigned(version + strlen("3.4."), 10, 0, UINT_MAX, &release, NULL))
		return NULL;

	int series = g_ascii_digit_value(version[0]) * 10 + g_ascii_digit_value(version[2]);

	for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
		if (layouts[i].series == (unsigned int)series &&
		    layouts[i].first_release <= release)
			found = &layouts[i];
	}
	return found;
}
