/* Where this JVM keeps its threads and their objects, and what is remembered of those. */
#pragma once

#include "user/runtime/interpreter/copies.h"

struct compression {
	bool is_on;
	uint64_t base;
	uint8_t shift;
};

struct heap {
	uint64_t collector;
	struct compression references;
	struct compression classes;
	uint32_t alignment;
	bool has_compact_headers;
	/* These are addresses of ZGC's variables, or 0. Only the generational one has a shift. */
	uint64_t stale_bits;
	uint64_t color_shift;
};

struct heap_reader {
	const struct heap *heap;
	struct copies copies;
	bool is_settled;
};

struct threads {
	int32_t slot; /* where a thread has its record, from the thread pointer; 0 until known */
	uint64_t sampled_pointer; /* the thread pointer of a recent sample, or 0 */
	/* This part of the record is copied. */
	uint32_t first_field;
	uint32_t size;
};

struct thread_names {
	uint64_t string_class;
	/* These are offsets of fields. JDK 8 has no coder, as all of its strings are UTF-16. */
	uint32_t name;
	uint32_t value;
	uint32_t coder;
	uint64_t array_class; /* of a string's value, once one has been seen */
	uint32_t elements;
	GHashTable *latest; /* by tid, or NULL */
};

struct waits {
	uint32_t park_blocker; /* the offset of that field of Thread */
	GHashTable *markers;   /* inline_chains by class, or NULL */
	uint32_t epoch;	       /* the unload counter that they hold for */
};

struct continuations {
	uint32_t entry; /* where a thread's record points at the frame of enterSpecial, or 0 */
	uint64_t enter_method;
	uint64_t enter_code; /* 0 until it is first needed */
	uint64_t chunk_class;
	/* These are offsets of fields: the continuation's, and then the chunk's. */
	uint32_t tail;
	uint32_t parent;
	uint32_t size;
	uint32_t sp;
	uint32_t bottom;	/* from JDK 23 on */
	uint32_t argument_size; /* before */
	uint32_t stack;
};
