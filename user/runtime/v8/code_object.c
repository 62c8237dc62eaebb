#include "user/runtime/v8/code_object.h"

#include "resolve/base/byte_reader.h"
#include "user/runtime/v8/processor.h"

#define SEARCH_CHUNK_SIZE UINT64_C(4096)
#define MAX_CODE_SIZE MIB
#define MAX_CODE_OBJECT_SIZE 128
#define STREAM_CODE 8
#define KIND_MASK 15

static const struct tier *tier_of_kind(const struct v8_layout *layout, uint32_t kind)
{
	static const char *const compilers[] = { "sparkplug", "maglev", "turbofan" };
	uint32_t index = kind - layout->sparkplug_kind;

	if (kind == layout->regexp_kind)
		return tier_find("v8", "regexp");
	return tier_find("v8", index < G_N_ELEMENTS(compilers) ? compilers[index] : "builtin");
}

/* These kinds follow that of regular expressions. */
static const char *wrapper_of_kind(const struct v8_layout *layout, uint32_t kind)
{
	static const char *const names[] = { NULL, NULL, NULL, "wasm-to-js", "js-to-wasm" };
	uint32_t index = kind - layout->regexp_kind;

	return index < G_N_ELEMENTS(names) ? names[index] : NULL;
}

static uint64_t field_in(struct byte_reader *object, uint32_t offset, size_t size)
{
	byte_reader_seek(object, offset);
	return byte_reader_unsigned(object, size);
}

static uint64_t header_of(const struct v8_heap *heap, uint64_t start)
{
	return start - heap->layout->code_header_size;
}

bool code_starting_at(const struct v8_heap *heap, uint64_t start, struct v8_code *code)
{
	const struct v8_layout *layout = heap->layout;
	uint64_t header[G_N_ELEMENTS(code->header)];

	if (!process_read(heap->process, header_of(heap, start), header, sizeof(header)))
		return false;

	uint64_t object = layout->code_is_inline ? header_of(heap, start) + 1
						 : header[STREAM_CODE / TAGGED_WORD];
	uint8_t bytes[MAX_CODE_OBJECT_SIZE];
	struct byte_reader fields = {
		.bytes = bytes, .size = heap_read_object(heap, object, bytes, sizeof(bytes))
	};

	if ((!layout->code_is_inline &&
	     field_in(&fields, layout->code_start, TAGGED_WORD) != start) ||
	    heap_type_in_map(heap, field_in(&fields, 0, TAGGED_WORD)) != layout->code_type)
		return false;

	uint32_t kind = field_in(&fields, layout->code_flags, 1) & KIND_MASK;

	*code = (struct v8_code){
		.start = start,
		.object = object,
		.size = (uint32_t)field_in(&fields, layout->code_size, sizeof(uint32_t)),
		.tier = tier_of_kind(layout, kind),
		.wrapper = wrapper_of_kind(layout, kind),
	};
	memcpy(code->header, header, sizeof(header));
	return !fields.failed;
}

bool code_has_same_header(const struct v8_heap *heap, const struct v8_code *code)
{
	uint64_t header[G_N_ELEMENTS(code->header)];

	return process_read(heap->process, header_of(heap, code->start), header, sizeof(header)) &&
	       !memcmp(header, code->header, sizeof(header));
}

bool code_has_same_object(const struct v8_heap *heap, const struct v8_code *code)
{
	struct v8_code now;

	return code_starting_at(heap, code->start, &now) && now.size == code->size &&
	       !memcmp(now.header, code->header, sizeof(now.header));
}

/* A function's current code need not be the one that runs, so the search goes back from the pc. */
bool code_holding(const struct v8_heap *heap, const struct mapping *mapping, uint64_t address,
		  struct v8_code *code)
{
	uint64_t chunk[SEARCH_CHUNK_SIZE / TAGGED_WORD];
	uint64_t chunk_address = address + 1; /* above every header, until one is read */

	for (uint64_t start = address & ~(v8_conventions.alignment - 1);
	     address - start < MAX_CODE_SIZE; start -= v8_conventions.alignment) {
		uint64_t header = header_of(heap, start);

		if (header < mapping->start)
			return false;
		if (header - chunk_address >= SEARCH_CHUNK_SIZE) {
			chunk_address = header & ~(SEARCH_CHUNK_SIZE - 1);
			if (!process_read(heap->process, chunk_address, chunk, sizeof(chunk)))
				return false;
		}

		uint64_t map = chunk[(header - chunk_address) / TAGGED_WORD];

		if (is_heap_object(map) && map % TAGGED_WORD == 1 &&
		    code_starting_at(heap, start, code))
			return address - start < code->size;
	}
	return false;
}

uint64_t code_deoptimization_data(const struct v8_heap *heap, const struct v8_code *code)
{
	return heap_word(heap, code->object, heap->layout->code_deoptimization_data);
}
