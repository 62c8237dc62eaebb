/* Java methods' names and lines. */
#pragma once

#include "resolve/base/byte_reader.h"
#include "user/runtime/hotspot/jvm.h"

/* This tells a method from a later one of the same name at the same address. */
struct method_identity {
	uint64_t pool;
	uint64_t pool_version; /* rises with each redefinition of its class */
	uint64_t holder;
	uint64_t class_name_hash; /* is random, and so differs once the name has been freed */
};

struct method {
	struct method_identity identity;
	const char *name;
	const char *file;
	uint64_t bytecodes;
	uint32_t code_size;
	bool may_call;
	bool is_superseded; /* by a redefinition, so it is freed once it stops running */
	struct method_line *lines;
	size_t line_count;
	/* Between these values of the unload counter, it is known to have been at its address. */
	uint32_t first_epoch;
	uint32_t last_epoch;
	uint64_t known_from; /* before this, a redefinition may have freed another one there */
	uint64_t checked_at;
	GHashTable *sites; /* interpreted ones, by line */
};

enum method_match {
	METHOD_INVALID,
	METHOD_AMBIGUOUS, /* classes were unloaded or redefined, so it may have been another */
	METHOD_FOUND,
};

/* Finds the method that was at the address at the current sample. It lasts until the next. */
enum method_match method_find(struct jvm *jvm, uint64_t address, struct method **found);
void method_free(struct method *method);

/* Samples up to this time find the method again, unless a class is unloaded or redefined. */
uint64_t method_valid_until(const struct jvm *jvm, const struct method *method);

/* Has the next method_find read it again. */
void method_doubt(struct jvm *jvm, uint64_t address);

struct source_function method_at(const struct method *method, int64_t bytecode_index);
const struct inline_chain *method_interpreted_site(struct method *method, int64_t bytecode_index);

/* These return NULL if the symbol does not look like a name. The hash is optional. */
char *read_symbol(const struct jvm *jvm, uint64_t address, uint64_t *hash);
char *read_pool_symbol(const struct jvm *jvm, uint64_t pool, uint16_t index);

/* Reads one of the variable-length numbers of line tables and scopes. */
uint32_t read_unsigned5(const struct jvm *jvm, struct byte_reader *reader);
