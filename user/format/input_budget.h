/*
 * Keeps the work of reading a file in proportion to its size. Packing, and parts that refer to
 * each other, let a few kilobytes stand for gigabytes. A unit is about a byte of memory, or a few
 * nanoseconds.
 */
#pragma once

#include "resolve/base/base.h"

#define MAX_INPUT_SIZE GIB /* once unpacked */
#define MAX_INPUT_DEPTH 65536
#define MAX_INPUT_ELEMENTS 64000000 /* lines, or a pprof file's outermost fields */

#define BUDGET_BASE (256 * MIB)
#define BUDGET_PER_BYTE 1024
#define BUDGET_PROBLEM                                                                             \
	"it expands far more than a profile of its size should; if you trust it and it is gzipped, unpack it first"

/* jitprof's own gzip level packs at most 229 bytes into one, which takes under half the budget. */
#define COST_OF_BYTE 2
#define COST_OF_ELEMENT 256
#define COST_OF_STACK_NODE 16

struct input_budget {
	uint64_t file_size; /* so far, and before unpacking */
	uint64_t spent;
	bool is_exceeded;
};

static inline uint64_t budget_left(const struct input_budget *budget)
{
	return BUDGET_BASE + BUDGET_PER_BYTE * budget->file_size - budget->spent;
}

/* Returns false from the first time that the budget does not cover the cost. */
static inline bool budget_spend(struct input_budget *budget, uint64_t cost)
{
	budget->is_exceeded |= cost > budget_left(budget);
	if (!budget->is_exceeded)
		budget->spent += cost;
	return !budget->is_exceeded;
}

/* How far a file has been looked over while it arrives, so that a bad one is refused early. */
struct input_scan {
	size_t position;
	size_t last_line_end; /* to within one read */
	uint64_t elements;
};
