#include "user/runtime/erlang/stubs.h"

#include "resolve/base/byte_reader.h"

#define MAX_ENTRIES 65536
#define MAX_SYMBOLS_SIZE (64 * KIB)
#define PROLOGUE_SUFFIX "-CodeInfoPrologue"

enum {
	LIST_FIRST = 16,
	ENTRY_NEXT = 0,
	ENTRY_PREVIOUS = 8,
	ENTRY_SYMBOLS = 16,
	ENTRY_SIZE = 24,
	/* Each name follows its structure's last field, and the padding follows the name. */
	BLOCK_PADDING = 6,
	RANGE_PADDING = 2,
};

static const char *take_name(struct byte_reader *reader, size_t padding)
{
	byte_reader_unsigned(reader, sizeof(uint16_t));

	const char *name = byte_reader_string(reader);

	byte_reader_take(reader, padding);
	return name;
}

static void add_stubs(struct beam_module *block, struct byte_reader *reader, uint32_t count)
{
	for (uint64_t end = block->start; count--;) {
		struct beam_function stub = { .is_stub = true };

		stub.start = stub.body = block->start + byte_reader_u32(reader);
		stub.end = block->start + byte_reader_u32(reader);
		/* A stub has no lines. */
		if (byte_reader_u32(reader))
			return;

		const char *name = take_name(reader, RANGE_PADDING);
		size_t length = strlen(name);

		if (reader->failed || stub.start < end || stub.end < stub.start)
			return;
		if (g_str_has_suffix(name, PROLOGUE_SUFFIX)) {
			length -= strlen(PROLOGUE_SUFFIX);
			stub.body = stub.end;
		}
		stub.name = g_strndup(name, length);
		g_array_append_val(block->functions, stub);
		end = stub.end;
	}
}

static struct beam_module *read_block(const struct emulator *emulator, uint64_t entry,
				      const char *wanted)
{
	size_t size = MIN(emulator_word(emulator, entry + ENTRY_SIZE), MAX_SYMBOLS_SIZE);
	g_autofree uint8_t *bytes = g_malloc(size);
	struct byte_reader reader = { .bytes = bytes, .size = size };

	if (!size || !process_read(emulator->process,
				   emulator_word(emulator, entry + ENTRY_SYMBOLS), bytes, size))
		return NULL;
	byte_reader_seek(&reader, WORD_SIZE);

	uint64_t start = byte_reader_u64(&reader);
	uint32_t count = byte_reader_u32(&reader);
	uint32_t code_size = byte_reader_u32(&reader);
	struct beam_module *block = strcmp(take_name(&reader, BLOCK_PADDING), wanted) == 0
					    ? beam_module_new(emulator, start, code_size)
					    : NULL;

	if (block)
		add_stubs(block, &reader, count);
	return block;
}

/* The list has the newest code first. */
static uint64_t oldest_entry(const struct emulator *emulator)
{
	uint64_t next =
		emulator_word(emulator, emulator->variables[ERLANG_DEBUGGER_LIST] + LIST_FIRST);
	uint64_t entry = 0;

	for (size_t i = 0; next && i < MAX_ENTRIES; i++) {
		entry = next;
		next = emulator_word(emulator, entry + ENTRY_NEXT);
	}
	return entry;
}

bool erlang_stubs_read(struct erlang_stubs *stubs, const struct emulator *emulator)
{
	uint64_t oldest = oldest_entry(emulator);

	*stubs = (struct erlang_stubs){
		.shared = read_block(emulator, oldest, "global"),
		.glue = read_block(emulator, emulator_word(emulator, oldest + ENTRY_PREVIOUS),
				   "erts_beamasm"),
		.has_frame_pointers =
			(uint32_t)emulator_word(emulator, emulator->variables[ERLANG_FRAME_LAYOUT]),
	};
	if (!stubs->shared || !stubs->glue)
		erlang_stubs_clear(stubs);
	return stubs->shared;
}

void erlang_stubs_clear(struct erlang_stubs *stubs)
{
	g_clear_pointer(&stubs->shared, beam_module_free);
	g_clear_pointer(&stubs->glue, beam_module_free);
}
