/* Unpacks a pprof file one element at a time, since all at once would take many times its size. */
#pragma once

#include "resolve/base/byte_reader.h"
#include "user/format/pprof/parts.h"

#define OTHER_FIELDS 15 /* than pprof's own */

struct extent {
	size_t start;
	size_t end;
};

/* A bad element marks the parts as corrupt, and then no more are unpacked. */
struct pprof_elements {
	struct pprof_parts *parts;
	struct byte_reader file;
	struct extent extents[OTHER_FIELDS + 1]; /* by number */
	uint64_t element_memory;		 /* what is left for the element at hand */
};

/* The message is freed when this returns. */
typedef void element_visitor(void *context, const void *message);

/* Notes where each kind of field starts and ends, so that most passes can skip the samples. */
void elements_init(struct pprof_elements *elements, struct pprof_parts *parts, const uint8_t *bytes,
		   size_t size);

/* These two take the name of a field of the schema's Profile. A missing number gives 0. */
uint64_t elements_number(struct pprof_elements *elements, const char *name);
void elements_visit(struct pprof_elements *elements, const char *name, element_visitor *visit,
		    void *context);

/* Adds the file's strings to those of the parts. */
void elements_read_strings(struct pprof_elements *elements, GStringChunk *storage);

bool elements_have_heap(struct pprof_elements *elements);
