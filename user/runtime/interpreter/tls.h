/*
 * Finds a thread-local variable that has no symbol, from the code of a function that reads it.
 * The folder of each processor defines tls_abi and tls_access_of_code.
 */
#pragma once

#include "user/arch/arch.h"
#include "user/process/memory.h"

/* What the loader has put in the slot of the global offset table that the code uses. */
enum tls_model {
	TLS_NONE,
	TLS_LOCAL_EXEC,	  /* There is no slot. */
	TLS_INITIAL_EXEC, /* An offset from the thread pointer. */
	TLS_DYNAMIC,	  /* A module and an offset, for __tls_get_addr. */
	TLS_DESCRIPTOR,	  /* A function and its argument. */
};

/* What the file alone tells. */
struct tls_access {
	enum tls_model model;
	uint64_t slot;	/* as an address in the file */
	int64_t addend; /* to what the slot leads to */
	bool uses_glibc;
};

/*
 * Without `is_dynamic`, the variable is at thread_pointer + offset. With it, the way leads through
 * the dynamic thread vector (DTV): the variable is at *(*(thread_pointer + dtv) + module) + offset.
 * A thread that has never used the module may have anything there, so check what is found.
 */
struct tls_place {
	bool is_dynamic;
	int64_t dtv;
	int64_t module; /* in bytes */
	int64_t offset;
};

/* All are counted from the thread pointer. The last two bound the static variables. */
struct tls_abi {
	int64_t glibc_dtv;
	int64_t musl_dtv;
	int64_t lowest_offset;
	int64_t highest_offset;
};

extern const struct tls_abi tls_abi;

/* Both decode the first load from thread-local storage. The model is TLS_NONE if there is none. */
struct tls_access tls_access_of_function(const struct mapped_file *file, uint64_t function);
struct tls_access tls_access_of_code(struct machine_code *code, uint64_t function);

/* Returns false until the loader has relocated the file, so ask again later. */
bool tls_place_find(const struct tls_access *access, struct process *process, uint64_t load_bias,
		    struct tls_place *place);
