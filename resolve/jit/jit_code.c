#include "resolve/jit/jit_code.h"

void jit_name_clear(struct jit_name *name)
{
	g_clear_pointer(&name->function, g_free);
	g_clear_pointer(&name->file, g_free);
}

void jit_code_free(struct jit_code *code)
{
	jit_name_clear(&code->parts);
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
	return last_in_array_at_or_below(code->lines, offset);
}
