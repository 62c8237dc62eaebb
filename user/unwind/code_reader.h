/* Reads a frame's machine code from the source that is surest to have it as it was at the sample.
 */
#pragma once

#include "user/arch/arch.h"
#include "user/unwind/frame.h"

#define CODE_BLOCK_SIZE 512

struct code_reader {
	struct machine_code code; /* for the functions of user/arch */
	struct process *process;
	const struct frame *frame;
	const struct copied_range *window;
	uint64_t block_address;
	size_t block_size;
	uint8_t block[CODE_BLOCK_SIZE];
};

void code_reader_init(struct code_reader *reader, const struct cursor *cursor,
		      const struct frame *frame);

/* Points at the code from an address on. *size is at least `wanted` unless the code ends first. */
const uint8_t *code_reader_at(struct code_reader *reader, uint64_t address, size_t wanted,
			      size_t *size);

/* Tells whether the code at the sampled pc is still, but for patches, what it was at the sample. */
bool code_is_as_sampled(const struct cursor *cursor);
