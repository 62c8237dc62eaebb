#include "user/unwind/code_reader.h"

#include "user/process/memory.h"

static const uint8_t *code_at(struct machine_code *code, uint64_t address, size_t wanted,
			      size_t *size)
{
	return code_reader_at((struct code_reader *)code, address, wanted, size);
}

void code_reader_init(struct code_reader *reader, const struct cursor *cursor,
		      const struct frame *frame)
{
	reader->code.at = code_at;
	reader->process = cursor->process;
	reader->frame = frame;
	reader->window = &cursor->snapshot->code;
	reader->block_address = 0;
	reader->block_size = 0;
}

static size_t read_block(const struct code_reader *reader, uint64_t address, uint8_t *block)
{
	const struct frame *frame = reader->frame;
	const struct jit_code *code = frame->code;

	if (frame_file(frame))
		return elf_file_read(frame_file(frame)->elf,
				     frame->file_address + (address - frame->address), block,
				     CODE_BLOCK_SIZE);
	if (code && code->bytes && !frame->may_change && address - code->start < code->size) {
		size_t size = MIN(CODE_BLOCK_SIZE, code->start + code->size - address);

		memcpy(block,
		       (const uint8_t *)g_bytes_get_data(code->bytes, NULL) +
			       (address - code->start),
		       size);
		return size;
	}
	return process_read_some(reader->process, address, block, CODE_BLOCK_SIZE);
}

const uint8_t *code_reader_at(struct code_reader *reader, uint64_t address, size_t wanted,
			      size_t *size)
{
	const struct copied_range *window = reader->window;
	uint64_t in_window = address - window->address;
	uint64_t offset = address - reader->block_address;

	if (in_window < window->size && window->size - in_window >= wanted) {
		*size = window->size - in_window;
		return window->bytes + in_window;
	}
	if (offset >= reader->block_size || reader->block_size - offset < wanted) {
		reader->block_address = address;
		reader->block_size = read_block(reader, address, reader->block);
		offset = 0;
	}
	*size = reader->block_size - offset;
	return reader->block + offset;
}

bool code_is_as_sampled(const struct cursor *cursor)
{
	const struct copied_range *then = &cursor->snapshot->code;
	uint8_t now[CODE_BLOCK_SIZE];
	size_t size = process_read_some(cursor->process, then->address, now,
					MIN(then->size, sizeof(now)));
	size_t differences = 0;

	for (size_t i = 0; i < size; i++)
		differences += now[i] != then->bytes[i];
	return size && differences <= size / 8;
}
