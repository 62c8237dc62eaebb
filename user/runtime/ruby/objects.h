/* Reads Ruby's strings, IDs and names of classes. */
#pragma once

#include "user/runtime/interpreter/copies.h"
#include "user/runtime/ruby/engine.h"

#define MAX_TEXT_LENGTH 1023 /* also a mask */

struct ruby_text {
	size_t length;
	char bytes[MAX_TEXT_LENGTH + 1]; /* with a NUL */
};

/* What lasts as long as a process: Ruby never frees the IDs of methods, nor shapes. */
struct ruby_symbols {
	uint64_t table; /* the address of the variable, or 0 until it is found */
	GHashTable *names;
	GHashTable *first_variables; /* by shape */
};

struct ruby_heap {
	struct process *process;
	const struct ruby_engine *engine;
	uint64_t load_bias;
	struct ruby_symbols *symbols;
	/* Objects are read from these, or from the process as it is now if there are none. */
	const struct copies *copies;
};

void ruby_symbols_init(struct ruby_symbols *symbols);
void ruby_symbols_clear(struct ruby_symbols *symbols);

/* Empties the caches if they have grown large. */
void ruby_symbols_trim(struct ruby_symbols *symbols);

struct ruby_heap ruby_heap_now(const struct ruby_heap *heap);
bool ruby_read(const struct ruby_heap *heap, uint64_t address, void *buffer, size_t size);

/* Returns 0 if it cannot be read. */
uint64_t ruby_word(const struct ruby_heap *heap, uint64_t address);

bool ruby_string_read(const struct ruby_heap *heap, uint64_t string, struct ruby_text *text);

/* The result, or NULL, lasts until the symbols are trimmed. */
const char *ruby_id_name(const struct ruby_heap *heap, uint64_t id);

/* Gives "Class#", or "Class." for a singleton class, and nothing for a class without a name. */
void ruby_owner_read(const struct ruby_heap *heap, uint64_t class, struct ruby_text *text);
