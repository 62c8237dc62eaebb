/* The read plan, which copies a thread's frames, their code objects and those objects' names. */
#pragma once

#include "user/runtime/cpython/layout.h"
#include "user/runtime/interpreter/plan.h"
#include "user/runtime/interpreter/pthread_keys.h"

#define CPYTHON_MAX_TEXT_LENGTH 1024
/* Where code has no version, so much of its table of lines is copied, from the table's size on. */
#define CPYTHON_LINES_COPY_SIZE 80
/* From 3.14, the low bits of a frame's reference to its code are flags. */
#define CPYTHON_POINTER_MASK (-4)

enum cpython_note {
	CPYTHON_NOTE_FRAME,
	CPYTHON_NOTE_CFRAME,
};

/* The way to the current thread's state. One of the first two is set. */
struct cpython_threads {
	const struct pthread_keys *keys;
	const struct tls_place *place;
	uint64_t runtime;
};

void cpython_plan_reads(struct plan_builder *plan, const struct cpython_layout *layout,
			const struct cpython_threads *threads);
