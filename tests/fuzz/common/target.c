#include "tests/fuzz/common/target.h"

#include <unistd.h>

struct process *mock_target_new(void)
{
	struct process *process = process_new(0, NULL);

	process->memory_fd = memory_file("", 0);
	require(process->memory_fd >= 0);
	return process;
}

void target_write(struct process *process, uint64_t address, const void *bytes, size_t size)
{
	require(!size || pwrite(process->memory_fd, bytes, size, (off_t)address) == (ssize_t)size);
}

void target_map_code(struct process *process, uint64_t start, uint64_t end)
{
	struct mapping *mapping = mapping_new(&(struct mapping){
		.start = start, .end = end, .path = "", .backing = BACKING_JIT });

	address_space_map(&process->space, mapping);
	mapping_unref(mapping);
}

void target_unwind(struct unwinder *unwinder, struct process *process,
		   const struct snapshot *snapshot, struct stepper stepper)
{
	unwinder_run(unwinder, process, snapshot, stepper);
	require(unwinder_frames(unwinder)->len <= MAX_STACK_DEPTH);
	for (guint i = 0; i < unwinder_frames(unwinder)->len; i++) {
		const struct frame *frame =
			&g_array_index(unwinder_frames(unwinder), struct frame, i);

		for (size_t j = 0; frame->source == FRAME_RUNTIME && j < frame->site->depth; j++) {
			require(frame->site->tier && frame->site->functions[j].name);
			touch(frame->site->functions[j].name);
			touch(frame->site->functions[j].file);
		}
	}
}

void add_copy(GByteArray *output, uint64_t address, const void *bytes, size_t size)
{
	struct copy_header header = { .address = address, .size = size };

	g_byte_array_append(output, (const void *)&header, sizeof(header));
	g_byte_array_append(output, bytes, (guint)size);
}

void damage_word(uint64_t *word, struct byte_reader *input, size_t object_count, size_t object_size)
{
	uint8_t kind = byte_reader_u8(input) % 3;
	uint64_t value = byte_reader_unsigned(input, kind ? 1 : WORD_SIZE);

	if (kind == 0)
		*word = value;
	else if (kind == 1)
		*word = value % object_count * object_size;
	else
		*word ^= UINT64_C(1) << value % 64;
}
