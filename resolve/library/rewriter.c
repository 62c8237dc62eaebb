#include "resolve/library/rewriter.h"

#include <inttypes.h>

#include "resolve/base/printable.h"

struct progress {
	const struct rewriter *rewriter;
	const char *unwritten;
};

bool symbol_in_table(struct code_table *table, uint64_t address, struct jitresolve_symbol *symbol)
{
	struct jit_code *code;

	/* Bounds the names that a long stream leaves cached. */
	code_table_trim_cache(table);
	code_table_find(table, address, CODE_TABLE_NEWEST, CODE_TABLE_NEWEST, &code);
	if (code)
		*symbol = (struct jitresolve_symbol){ .name = code->name,
						      .graph = code->graph,
						      .start = code->start,
						      .size = code->graph ? 0 : code->size,
						      .offset = address - code->start };
	return code;
}

char *symbol_text(const struct jitresolve_symbol *symbol)
{
	g_autoptr(GString) text = g_string_new(symbol->name);

	if (symbol->graph && symbol->offset)
		g_string_append_printf(text, " + %" PRIu64, symbol->offset);
	if (symbol->graph)
		g_string_append_printf(text, " (%s)", symbol->graph);
	return printable(text->str);
}

static bool emit(const struct rewriter *rewriter, const char *bytes, size_t size)
{
	return !size || rewriter->writer(bytes, size, rewriter->context);
}

static bool insert_symbol(struct progress *progress, const char *line,
			  const struct jitresolve_match *match,
			  const struct jitresolve_symbol *symbol)
{
	const struct rewriter *rewriter = progress->rewriter;
	bool is_appended = match->placement == JITRESOLVE_APPEND;
	const char *span_end = line + match->offset + match->length;
	const char *kept_end = is_appended ? span_end : line + match->offset;
	const char *kept = progress->unwritten;
	g_autofree char *text = symbol_text(symbol);

	if (match->placement == JITRESOLVE_REPLACE_FRAME)
		g_strdelimit(text, ";", ':');
	progress->unwritten = span_end;
	return emit(rewriter, kept, (size_t)(kept_end - kept)) &&
	       emit(rewriter, " ", is_appended) && emit(rewriter, text, strlen(text));
}

static bool rewrite_line(struct progress *progress, const char *line, size_t length)
{
	const struct rewriter *rewriter = progress->rewriter;
	struct jitresolve_match match;
	struct jitresolve_symbol symbol;

	for (size_t from = 0;
	     from < length && rewriter->finder(line, length, from, &match, rewriter->context);
	     from = match.offset + MAX(match.length, 1)) {
		if (match.offset < from || match.offset > length ||
		    match.length > length - match.offset)
			break;
		if (rewriter->resolve(rewriter->source, match.address, &symbol) &&
		    !insert_symbol(progress, line, &match, &symbol))
			return false;
	}
	return true;
}

bool rewrite_text(const struct rewriter *rewriter, const char *text, size_t size)
{
	struct progress progress = { .rewriter = rewriter, .unwritten = text };

	for (size_t start = 0; start < size;) {
		const char *newline = memchr(text + start, '\n', size - start);
		size_t end = newline ? (size_t)(newline - text) : size;
		size_t length = end - start - (end > start && text[end - 1] == '\r');

		if (!rewrite_line(&progress, text + start, length))
			return false;
		start = end + 1;
	}
	return !size ||
	       emit(rewriter, progress.unwritten, (size_t)(text + size - progress.unwritten));
}
