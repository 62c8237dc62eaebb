#include "resolve/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

#define MAX_DEMANGLED_SIZE 4096

struct demangling {
	GString *text;
	jmp_buf too_long;
};

/* Back-references let a short symbol stand for an exponentially long name. */
static void append_piece(const char *piece, size_t size, void *context)
{
	struct demangling *demangling = context;

	g_string_append_len(demangling->text, piece, (gssize)size);
	if (demangling->text->len > MAX_DEMANGLED_SIZE)
		longjmp(demangling->too_long, 1);
}

static void demangle(const char *name, struct demangling *demangling)
{
	/* Rust goes first: its older scheme is also valid C++. */
	if (rust_demangle_callback(name, DMGL_NO_OPTS, append_piece, demangling))
		return;
	g_string_truncate(demangling->text, 0);
	if (!cplus_demangle_v3_callback(name, DMGL_NO_OPTS, append_piece, demangling))
		g_string_assign(demangling->text, name);
}

char *demangle_symbol(const char *name)
{
	struct demangling demangling = { .text = g_string_new(NULL) };

	if (!setjmp(demangling.too_long))
		demangle(name, &demangling);
	return g_string_free(demangling.text, FALSE);
}
