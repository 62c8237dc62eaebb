/* CPython's tables of lines. The first byte chooses the format. */
#include "tests/fuzz/common/fuzz.h"
#include "user/runtime/cpython/line_table.h"

#define OLDEST_MINOR 9
#define FORMATS 3

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	if (!size)
		return 0;

	g_autoptr(GArray) lines =
		cpython_decode_lines(OLDEST_MINOR + *bytes % FORMATS,
				     (struct bytes){ .data = bytes + 1, .size = size - 1 }, 1);
	const struct line_start *starts = (const struct line_start *)lines->data;

	require(lines->len <= size);
	for (guint i = 1; i < lines->len; i++)
		require(starts[i - 1].offset <= starts[i].offset && starts[i].line <= INT32_MAX);
	return 0;
}
