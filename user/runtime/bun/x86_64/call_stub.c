#include "user/runtime/bun/processor.h"
#include "user/unwind/code_reader.h"

/* push rbp; mov rbp, rsp; mov qword [rbp + 16], 0 */
#define STUB_START "\x55\x48\x89\xe5\x48\xc7\x45\x10\x00\x00\x00\x00"
#define STUB_START_SIZE (sizeof(STUB_START) - 1)
#define JUMP_OPCODE 0xe9
#define JUMP_SIZE 5
#define MAX_STUB_SIZE 120

/* The stub lies in the middle of its function, which jumps over it. */
bool bun_is_in_call_stub(const struct cursor *cursor, const struct frame *frame)
{
	uint64_t start = frame->address -
			 MIN(frame->address - frame->mapping->start, MAX_STUB_SIZE + JUMP_SIZE);
	struct code_reader code;
	size_t size;
	int32_t length;

	if (frame->code)
		start = MAX(start, frame->code->start);
	code_reader_init(&code, cursor, frame);

	uint64_t offset = frame->address - start;
	const uint8_t *bytes = code_reader_at(&code, start, offset + STUB_START_SIZE, &size);

	for (size_t i = JUMP_SIZE; i <= offset && i + STUB_START_SIZE <= size; i++) {
		if (bytes[i - JUMP_SIZE] != JUMP_OPCODE ||
		    memcmp(bytes + i, STUB_START, STUB_START_SIZE) != 0)
			continue;
		memcpy(&length, bytes + i - sizeof(length), sizeof(length));
		if ((int64_t)(offset - i) < length)
			return true;
	}
	return false;
}
