#include "resolve/jit_code.h"

void jit_code_free(struct jit_code *code)
{
	g_free(code->name);
	g_free(code->graph);
	g_clear_pointer(&code->bytes, g_bytes_unref);
	g_clear_pointer(&code->eh_frame, g_bytes_unref);
	g_clear_pointer(&code->lines, g_array_unref);
	g_clear_pointer(&code->files, g_string_chunk_free);
	g_free(code);
}

const struct jit_line *jit_code_line(const struct jit_code *code, uint64_t offset)
{
	if (!code->lines)
		return NULL;

	size_t count = count_at_or_below(code->lines->data, code->lines->len,
					 sizeof(struct jit_line), offset);

	return count ? &g_array_index(code->lines, struct jit_line, count - 1) : NULL;
}
