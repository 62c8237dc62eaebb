/*
 * libjitresolve names the addresses of JIT-compiled code, from a perf map, a jitdump or an LLVM ORC
 * symbol table. It has no global state, never prints and never exits. Use each table from one
 * thread at a time.
 *
 * Build with: cc program.c $(pkg-config --cflags --libs jitresolve)
 */
#ifndef JITRESOLVE_H
#define JITRESOLVE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct jitresolve_table;

enum jitresolve_format {
	JITRESOLVE_PERF_MAP = 1,
	JITRESOLVE_JITDUMP,
	JITRESOLVE_ORC,
};

struct jitresolve_error {
	char message[256];
};

/* The strings are as the table has them, and valid until the next call with that table. */
struct jitresolve_symbol {
	const char *name;
	const char *graph; /* NULL unless the table is an ORC table */
	uint64_t start;
	uint64_t size;	 /* 0 in an ORC table, which has no sizes */
	uint64_t offset; /* of the address that was asked for */
};

/*
 * The format is told from the contents. Each gives NULL if the table cannot be read, or if it has
 * contents but no usable entry, and then fills in *error unless that is NULL. An empty file is an
 * empty table, which may yet grow. The bytes are copied.
 */
struct jitresolve_table *jitresolve_open(const char *path, struct jitresolve_error *error);
struct jitresolve_table *jitresolve_open_memory(const void *bytes, size_t size,
						struct jitresolve_error *error);

/* Takes NULL. */
void jitresolve_close(struct jitresolve_table *table);

/*
 * Reads what has been appended to the file, or all of it if it was rewritten or replaced. A line
 * that is half written waits for its end. False if the rest of the file cannot be read; the table
 * then keeps the entries before that point.
 */
bool jitresolve_refresh(struct jitresolve_table *table, struct jitresolve_error *error);

/* A table that is still empty counts as a perf map. */
enum jitresolve_format jitresolve_format(const struct jitresolve_table *table);

/* Returns how many lines or records have been taken, and how many were skipped as unusable. */
uint64_t jitresolve_entry_count(const struct jitresolve_table *table);
uint64_t jitresolve_skipped_count(const struct jitresolve_table *table);

/*
 * Finds the newest entry that covers the address. In an ORC table, that is the nearest symbol at or
 * below it, if less than 2 GiB away. False if there is none.
 */
bool jitresolve_resolve(struct jitresolve_table *table, uint64_t address,
			struct jitresolve_symbol *symbol);

enum jitresolve_placement {
	JITRESOLVE_APPEND,	  /* a space and the symbol go after the span */
	JITRESOLVE_REPLACE,	  /* the symbol takes the span's place */
	JITRESOLVE_REPLACE_FRAME, /* the same, with ':' for any ';', as folded stacks need */
};

/* An address, and the span of a line that its symbol belongs to. */
struct jitresolve_match {
	uint64_t address;
	size_t offset;
	size_t length;
	enum jitresolve_placement placement;
};

/* Finds the first match at or after line[from]. The line has no line end and no NUL after it. */
typedef bool jitresolve_finder(const char *line, size_t length, size_t from,
			       struct jitresolve_match *match, void *context);

/* Returns false to stop the rewriting. */
typedef bool jitresolve_writer(const char *bytes, size_t size, void *context);

/* The built-in finders: for debuggers, sanitizers, perf script and folded stacks; and for ORC. */
bool jitresolve_find_address(const char *line, size_t length, size_t from,
			     struct jitresolve_match *match, void *context);
bool jitresolve_find_last_column(const char *line, size_t length, size_t from,
				 struct jitresolve_match *match, void *context);

/*
 * Passes the text to the writer, piece by piece, with symbols put in and every other byte as it
 * was. Control characters in a symbol are replaced. A stream can be rewritten in parts that end at
 * line ends. A NULL finder is the built-in one for the table's format. Both callbacks are passed
 * the context. False if the writer stopped it.
 */
bool jitresolve_rewrite(struct jitresolve_table *table, const char *text, size_t size,
			jitresolve_finder *finder, jitresolve_writer *writer, void *context);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
