/* What is known of one JVM. All of it comes from reading its memory, which may hold anything. */
#pragma once

#include "user/runtime/hotspot/redefinitions.h"
#include "user/unwind/unwinder.h"

#define MAX_CODE_HEAPS 8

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
	bool has_layout;
	char *obstacle;		  /* why it cannot be read, or NULL */
	bool keeps_frame_pointer; /* looked at only with an obstacle */
	uint64_t next_try_at;
	uint64_t time_spent_trying;
	uint64_t variables; /* libjvm's .bss */
	uint64_t variables_size;
	bool was_asked_for_precision;

	struct code_heap heaps[MAX_CODE_HEAPS];
	size_t heap_count;
	uint64_t call_stub_return;
	uint64_t unload_counter;
	struct redefinitions redefinitions;
	struct interpreter *interpreter;

	GTree *blobs;	     /* by address */
	GHashTable *methods; /* by address */
	GStringChunk *names;
	/* What the frames of the current sample may still point to. */
	GPtrArray *dropped_blobs;
	GPtrArray *dropped_methods;
	size_t dropped_count; /* of methods, since the names were last cleared */
	size_t cached_size;   /* of line tables, names and sites, since then */

	uint64_t sample_time;
	bool sample_has_epoch;
	uint32_t sample_epoch; /* the unload counter at the sample */
	size_t sample_work;
};

struct jvm *jvm_new(struct process *process, const struct vm_exports *exports);
void jvm_free(struct jvm *jvm);

/* Finds what it can of a JVM that may still be starting. True once its code heaps are known. */
bool jvm_prepare(struct jvm *jvm);

/* Call it before each frame. */
void jvm_enter_sample(struct jvm *jvm, const struct snapshot *snapshot);

/* Counts the reading of this many bytes. False once the sample has had far more than a real one. */
bool jvm_may_read(struct jvm *jvm, size_t size);

/* A step_function. */
bool jvm_step(void *state, struct unwinder *unwinder, struct cursor *cursor, struct frame *frame,
	      enum step *step);
