/* The pieces of code in HotSpot's code cache, which it frees and reuses. */
#pragma once

#include "user/runtime/hotspot/jvm.h"

enum blob_kind {
	BLOB_COMPILED,
	BLOB_NATIVE_WRAPPER,
	BLOB_INTERPRETER,
	BLOB_ADAPTER,
	BLOB_FRAMELESS_STUB,
	BLOB_STUB,
};

/* This tells a blob from a later one at the same address. */
struct blob_identity {
	uint64_t name;
	uint64_t size;
	uint64_t compile_id;
};

struct blob {
	uint64_t address;
	struct blob_identity identity;
	enum blob_kind kind;
	const char *name;
	uint64_t code;
	uint64_t frame_size;
	uint64_t frame_complete;
	uint64_t first_seen_at;
	uint64_t known_from;  /* before this, other code that looks the same may have been there */
	uint32_t first_epoch; /* the unload counter then */
	uint64_t checked_at;
	uint64_t running_at; /* the time of a sample that had a frame of it, or 0 */
	uint64_t id;
	GHashTable *sites; /* pc_infos by pc, or NULL */

	/* The rest is of compiled methods and native wrappers. */
	const struct tier *tier;
	uint64_t method;
	uint64_t verified_entry;
	uint64_t osr_entry;
	uint64_t stub_section;
	uint64_t deopt_handlers[2];
	uint64_t original_pc_slot;
	uint64_t pc_table;
	uint64_t pc_table_end;
	uint64_t scopes;
	uint64_t metadata;
	bool is_exact; /* its table has entries between the safepoints too */
};

bool is_in_code_cache(const struct jvm *jvm, uint64_t pc);

/*
 * The blob that holds the pc, known to have lasted until the current sample, or NULL. If it was
 * first seen after that, it may be newer than the sample. It lasts until the next sample.
 */
struct blob *blob_find(struct jvm *jvm, uint64_t pc);
void blob_free(struct blob *blob);

/* If a blob's header still says the same, what was just read from it was its own. */
bool blob_is_intact(struct jvm *jvm, struct blob *blob);

/* The blob has a frame in the current sample. */
void blob_note_running(const struct jvm *jvm, struct blob *blob);

/* Samples up to this time need no new check of the blob, unless the marking epoch changes. */
uint64_t blob_valid_until(const struct jvm *jvm, const struct blob *blob);

bool blob_is_deopt_handler(const struct blob *blob, uint64_t pc);

/* The blob has the stubs that thaw a virtual thread's frames. */
bool blob_is_of_continuations(const struct blob *blob);
