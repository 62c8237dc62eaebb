#include "user/runtime/v8/wasm_names.h"

#include "resolve/base/byte_reader.h"

#define PREAMBLE_SIZE 8
#define CUSTOM_SECTION 0
#define MAX_SECTIONS 1024
#define MAX_SECTION_SIZE (64 * MIB)
#define MAX_NAMES 1000000 /* V8 refuses a module with more functions */
#define MAX_NAME_SIZE 4096
#define MAX_HEADER_SIZE 16 /* of a section: its kind, its size and the title */
#define TITLE "name"

enum subsection {
	MODULE_NAME,
	FUNCTION_NAMES,
};

/* Takes a size, and then that many bytes. */
static struct byte_reader take_sized(struct byte_reader *reader)
{
	size_t size = byte_reader_leb128(reader);
	const uint8_t *bytes = byte_reader_take(reader, size);

	return (struct byte_reader){ .bytes = bytes, .size = bytes ? size : 0 };
}

static char *take_name(struct wasm_names *names, struct byte_reader *reader)
{
	struct byte_reader name = take_sized(reader);
	size_t size = MIN(name.size, MAX_NAME_SIZE);

	names->size += size + 8 * sizeof(void *);
	return size ? g_utf8_make_valid((const char *)name.bytes, (gssize)size) : NULL;
}

static void take_function_names(struct wasm_names *names, struct byte_reader *reader)
{
	uint64_t count = byte_reader_leb128(reader);

	for (uint64_t i = 0; i < MIN(count, MAX_NAMES) && byte_reader_left(reader); i++) {
		uint32_t index = (uint32_t)byte_reader_leb128(reader);

		g_hash_table_insert(names->functions, GUINT_TO_POINTER(index),
				    take_name(names, reader));
	}
}

static void read_section(struct wasm_names *names, struct process *process, uint64_t address,
			 uint64_t size)
{
	g_autofree uint8_t *bytes = size <= MAX_SECTION_SIZE ? g_malloc(size) : NULL;
	struct byte_reader reader = { .bytes = bytes, .size = size };

	if (!bytes || !process_read(process, address, bytes, size))
		return;
	take_sized(&reader);
	while (byte_reader_left(&reader) && !g_hash_table_size(names->functions)) {
		uint8_t kind = byte_reader_u8(&reader);
		struct byte_reader part = take_sized(&reader);

		if (kind == MODULE_NAME && !names->module)
			names->module = take_name(names, &part);
		else if (kind == FUNCTION_NAMES)
			take_function_names(names, &part);
	}
}

static bool has_title(struct byte_reader *header)
{
	struct byte_reader title = take_sized(header);

	return title.size == strlen(TITLE) && !memcmp(title.bytes, TITLE, title.size);
}

struct wasm_names wasm_names_read(struct process *process, uint64_t binary, uint64_t size)
{
	struct wasm_names names = { .functions = g_hash_table_new_full(NULL, NULL, NULL, g_free) };
	uint64_t offset = PREAMBLE_SIZE;

	for (int i = 0; i < MAX_SECTIONS && offset < size; i++) {
		uint8_t bytes[MAX_HEADER_SIZE];
		struct byte_reader header = { .bytes = bytes,
					      .size = MIN(sizeof(bytes), size - offset) };

		if (!process_read(process, binary + offset, bytes, header.size))
			break;

		uint8_t kind = byte_reader_u8(&header);
		uint64_t section_size = byte_reader_leb128(&header);

		offset += header.position;
		if (header.failed || section_size > size - offset)
			break;
		if (kind == CUSTOM_SECTION && has_title(&header)) {
			read_section(&names, process, binary + offset, section_size);
			break;
		}
		offset += section_size;
	}
	return names;
}

void wasm_names_clear(struct wasm_names *names)
{
	g_free(names->module);
	g_hash_table_unref(names->functions);
}
