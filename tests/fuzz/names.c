#include "resolve/base/printable.h"
#include "resolve/debug/demangle.h"
#include "resolve/names/jit_names.h"
#include "tests/fuzz/common/fuzz.h"

static void check_printable(const char *text)
{
	g_autofree char *safe = printable(text);
	g_autoptr(GString) json = g_string_new(NULL);

	require(g_utf8_validate(safe, -1, NULL));
	for (const char *next = safe; *next; next = g_utf8_next_char(next))
		require(!g_unichar_iscntrl(g_utf8_get_char(next)));
	append_json_string(json, text);
	require(!strstr(json->str, "</") && !strstr(json->str, "<!"));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	g_autofree char *text = g_strndup((const char *)bytes, size);
	struct jit_name name = jit_name_parse(text);

	require(name.function && name.tier);
	touch(name.file);
	jit_name_clear(&name);
	g_free(java_stable_name(text));
	g_free(demangle_symbol(text));
	check_printable(text);
	return 0;
}
