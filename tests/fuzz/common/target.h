/* A made-up process, whose memory is a sparse file. */
#pragma once

#include "tests/fuzz/common/fuzz.h"
#include "user/unwind/unwinder.h"

struct process *mock_target_new(void);
void target_write(struct process *process, uint64_t address, const void *bytes, size_t size);
void target_map_code(struct process *process, uint64_t start, uint64_t end);

/* Unwinds, and reads every name that the frames were given. */
void target_unwind(struct unwinder *unwinder, struct process *process,
		   const struct snapshot *snapshot, struct stepper stepper);

/* Adds to a read plan's output, as BPF would. The size must be whole words. */
void add_copy(GByteArray *output, uint64_t address, const void *bytes, size_t size);

/* Changes a word of a heap: to any value, to the address of one of its objects, or in one bit. */
void damage_word(uint64_t *word, struct byte_reader *input, size_t object_count,
		 size_t object_size);
