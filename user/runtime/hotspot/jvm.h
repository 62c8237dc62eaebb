/* What is known of one JVM. All of it comes from reading its memory, which may hold anything. */
#pragma once

#include "user/runtime/hotspot/block_cache.h"
#include "user/runtime/hotspot/known_frames.h"
#include "user/runtime/hotspot/marking.h"
#include "user/runtime/hotspot/object_layout.h"
#include "user/runtime/hotspot/redefinitions.h"
#include "user/runtime/hotspot/unloading.h"
#include "user/unwind/unwinder.h"

#define HOTSPOT_NAME "hotspot"
#define MAX_CODE_HEAPS 8
#define BLOB_HINTS 16384

struct code_heap {
	uint64_t start;
	uint64_t end;
	uint64_t segment_map;
	unsigned int segment_shift;
};

struct jvm {
	struct process *process;
	struct vm_exports exports;
	struct hotspot_layout layout;
	char *why_unsupported; /* or NULL */
	bool has_layout;
	bool was_asked_for_precision;
	bool keeps_frame_pointer; /* looked at only if it is unsupported */
	uint64_t next_try_at;
	struct cpu_budget preparing;
	uint64_t variables; /* libjvm's .bss */
	uint64_t variables_size;

	struct code_heap heaps[MAX_CODE_HEAPS];
	size_t heap_count;
	uint64_t call_stub_return;
	uint64_t unload_counter;
	uint64_t code_counter; /* or 0; it changes before code that is running can be freed */
	struct redefinitions redefinitions;
	struct marking marking;
	GArray *transitions; /* of the interpreter; NULL until that has been generated */

	struct unloading unloading;

	/* These are learnt once the JVM has started its first threads. */
	struct heap heap;
	struct threads threads;
	struct thread_names thread_names;
	struct waits waits;
	struct continuations continuations;

	GTree *blobs; /* by address */
	struct blob *
		*blob_hints; /* for stretches of addresses, the last one found there, or NULL */
	GHashTable *methods; /* by address */
	GHashTable *classes; /* by the address of their constant pools */
	GStringChunk *names;
	uint64_t nmethod_name;	    /* the address of the name that all compiled methods have */
	struct block_cache *tables; /* of compiled methods */
	struct known_frames known_frames;
	uint64_t redefinitions_seen; /* their count at the last sample */
	/* The frames of the current sample may still point into these. */
	GPtrArray *dropped_blobs;
	GPtrArray *dropped_methods;
	size_t dropped_count; /* of methods, since the names were last cleared */
	size_t cached_size;   /* of line tables, names and sites, since then */

	struct heap_reader objects; /* of the current sample; all zeros if none was copied */
	uint64_t sample_time;
	uint32_t sample_tid;
	bool sample_has_epoch;
	uint32_t sample_epoch;		   /* the unload counter at the sample */
	const uint32_t *sample_code_epoch; /* the code counter then, or NULL */
};

/* Finds what it can of a JVM that may still be starting. True once its code heaps are known. */
bool jvm_prepare(struct jvm *jvm);
