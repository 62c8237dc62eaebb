#include "user/runtime/dotnet/processor.h"
#include "user/unwind/code_reader.h"

#define MAX_PROLOGUE_SIZE 64
#define SET_FRAME_POINTER_NEAR "\x48\x8d\x6c\x24" /* lea rbp, [rsp + d8] */
#define SET_FRAME_POINTER_FAR "\x48\x8d\xac\x24"  /* lea rbp, [rsp + d32] */

uint64_t dotnet_frame_size(const struct cursor *cursor, const struct frame *frame)
{
	struct code_reader code;
	size_t size;
	uint32_t large;

	code_reader_init(&code, cursor, frame);

	const uint8_t *bytes = code_reader_at(&code, frame->code->start, MAX_PROLOGUE_SIZE, &size);

	for (size_t i = 0; i + 4 + sizeof(large) <= MIN(size, MAX_PROLOGUE_SIZE); i++) {
		if (!memcmp(bytes + i, SET_FRAME_POINTER_NEAR, 4))
			return bytes[i + 4];
		if (!memcmp(bytes + i, SET_FRAME_POINTER_FAR, 4))
			return *(uint32_t *)memcpy(&large, bytes + i + 4, sizeof(large));
	}
	return 0;
}
