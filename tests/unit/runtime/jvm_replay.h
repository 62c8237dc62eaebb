/* Samples of a JVM with the memory that walking them reads. tests/tools/record_jvm.c makes them. */
#pragma once

#include "user/runtime/hotspot/hotspot.h"

#define REPLAY_STACK_SIZE 4096
#define REPLAY_CODE_SIZE 256

/* A file is this, the samples, and then pieces to its end, all in xz. */
struct replay_header {
	struct vm_exports exports;
	uint64_t sample_count;
	uint64_t setup_pieces; /* how many of the first pieces jvm_prepare read */
};

struct replay_sample {
	uint64_t registers[REGISTER_COUNT];
	uint8_t code[REPLAY_CODE_SIZE]; /* with the pc in the middle */
	uint8_t stack[REPLAY_STACK_SIZE];
	uint64_t stack_size;
};

/* Its bytes follow. */
struct replay_piece {
	uint64_t address;
	uint64_t size;
};

struct snapshot replay_snapshot(const struct replay_sample *sample, uint64_t time);

/*
 * "[whole]" or "[truncated]", and then ";name:line[tier]" for each frame from the call stub down,
 * or ";?" if it has no name. *end, if asked for, is the last stack pointer.
 */
char *replay_walk(struct jvm *jvm, const struct snapshot *snapshot, uint64_t *end);
