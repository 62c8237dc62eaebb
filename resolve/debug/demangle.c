#include "resolve/debug/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#define MAX_DEMANGLED_SIZE 4096
#define MAX_CXX_SYMBOL_SIZE 1024 /* libiberty's own limit */
#define MAX_CXX_COMPONENTS 65536

struct demangling {
	GString *text;
	GString *probe; /* here, since a jump would skip its cleanup */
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

/*
 * libiberty counts through the lifetimes of a binder (FG or DG, and a number) even where it prints
 * nothing. Those letters also occur in hashes and identifiers; only there does the symbol still
 * parse with another letter for the G.
 */
static bool is_endless_rust(const char *name, struct demangling *demangling)
{
	GString *probe = demangling->probe;

	g_string_assign(probe, name);
	for (char *tag = probe->str + 1; (tag = strchr(tag, 'G')); tag++) {
		if (strchr("FD", tag[-1]) && g_ascii_isalnum(tag[1]) && g_ascii_isalnum(tag[2]))
			*tag = 'H';
	}

	bool is_endless =
		strcmp(probe->str, name) != 0 &&
		!rust_demangle_callback(probe->str, DMGL_NO_OPTS, append_piece, demangling);

	g_string_truncate(demangling->text, 0);
	return is_endless;
}

/* Kinds that hold at most a plain name. */
static bool is_leaf(enum demangle_component_type type)
{
	static const enum demangle_component_type leaves[] = {
		DEMANGLE_COMPONENT_NAME,	   DEMANGLE_COMPONENT_SUB_STD,
		DEMANGLE_COMPONENT_BUILTIN_TYPE,   DEMANGLE_COMPONENT_FIXED_TYPE,
		DEMANGLE_COMPONENT_OPERATOR,	   DEMANGLE_COMPONENT_EXTENDED_OPERATOR,
		DEMANGLE_COMPONENT_CTOR,	   DEMANGLE_COMPONENT_DTOR,
		DEMANGLE_COMPONENT_TEMPLATE_PARAM, DEMANGLE_COMPONENT_FUNCTION_PARAM,
		DEMANGLE_COMPONENT_CHARACTER,	   DEMANGLE_COMPONENT_NUMBER,
		DEMANGLE_COMPONENT_UNNAMED_TYPE,
	};

	for (size_t i = 0; i < G_N_ELEMENTS(leaves); i++) {
		if (leaves[i] == type)
			return true;
	}
	return false;
}

/* To expand a pack, libiberty searches the whole tree below it before it prints anything. */
static bool is_endless_cxx(const char *name)
{
	if (!strstr(name, "Dp") && !strstr(name, "sp") && !strstr(name, "sZ"))
		return false;
	if (strlen(name) > MAX_CXX_SYMBOL_SIZE)
		return true;

	g_autoptr(GPtrArray) pending = g_ptr_array_new();
	void *memory = NULL;
	struct demangle_component *root = cplus_demangle_v3_components(name, DMGL_NO_OPTS, &memory);
	size_t memory_size = 2 * strlen(name) * sizeof(*root);
	size_t count = 0;

	if (!root)
		return true;
	g_ptr_array_add(pending, root);
	while (pending->len && count < MAX_CXX_COMPONENTS) {
		const struct demangle_component *part =
			g_ptr_array_steal_index(pending, pending->len - 1);

		/* This passes over NULL, and over what a later version's leaves hold. */
		if ((uintptr_t)part - (uintptr_t)memory >= memory_size)
			continue;
		count++;
		if (is_leaf(part->type))
			continue;
		if (part->type == DEMANGLE_COMPONENT_LAMBDA ||
		    part->type == DEMANGLE_COMPONENT_DEFAULT_ARG) {
			g_ptr_array_add(pending, part->u.s_unary_num.sub);
		} else {
			g_ptr_array_add(pending, part->u.s_binary.left);
			g_ptr_array_add(pending, part->u.s_binary.right);
		}
	}
	free(memory);
	return count == MAX_CXX_COMPONENTS;
}

static bool demangle(const char *name, struct demangling *demangling)
{
	if (g_str_has_prefix(name, "_R") && is_endless_rust(name, demangling))
		return false;
	/* Rust goes first: its older scheme is also valid C++. */
	if (rust_demangle_callback(name, DMGL_NO_OPTS, append_piece, demangling))
		return true;
	g_string_truncate(demangling->text, 0);
	return !is_endless_cxx(name) &&
	       cplus_demangle_v3_callback(name, DMGL_NO_OPTS, append_piece, demangling);
}

char *demangle_symbol(const char *name)
{
	struct demangling demangling = { .text = g_string_new(NULL), .probe = g_string_new(NULL) };

	if (!setjmp(demangling.too_long)) {
		if (!demangle(name, &demangling))
			g_string_assign(demangling.text, name);
	}
	g_string_free(demangling.probe, TRUE);
	return g_string_free(demangling.text, FALSE);
}
