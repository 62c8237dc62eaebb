#include "resolve/library/rewriter.h"
#include "tests/fuzz/common/fuzz.h"

static bool resolve(void *knows_addresses, uint64_t address, struct jitresolve_symbol *symbol)
{
	*symbol = (struct jitresolve_symbol){ .name = "a;\033name",
					      .graph = address % 2 ? "graph" : NULL,
					      .offset = address % 16 };
	return knows_addresses && address % 3;
}

static bool collect(const char *bytes, size_t size, void *out)
{
	g_string_append_len(out, bytes, (gssize)size);
	return true;
}

static size_t count_lines(const char *text, size_t size)
{
	size_t count = 0;

	while (size--)
		count += text[size] == '\n';
	return count;
}

static void rewrite(const char *text, size_t size, jitresolve_finder *finder)
{
	g_autoptr(GString) out = g_string_new(NULL);
	struct rewriter rewriter = { resolve, NULL, finder, collect, out };

	require(rewrite_text(&rewriter, text, size));
	require(out->len == size && !memcmp(out->str, text, size));
	g_string_truncate(out, 0);
	rewriter.source = GINT_TO_POINTER(true);
	require(rewrite_text(&rewriter, text, size));
	require(count_lines(out->str, out->len) == count_lines(text, size));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	rewrite((const char *)bytes, size, jitresolve_find_address);
	rewrite((const char *)bytes, size, jitresolve_find_last_column);
	return 0;
}
