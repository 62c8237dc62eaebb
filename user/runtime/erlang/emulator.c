#include "user/runtime/erlang/emulator.h"

#include "user/runtime/interpreter/copies.h"

#define MAX_ATOM_SIZE 1020
#define MAX_STRING_LENGTH 4096
#define BLOCK_SIZE 4096

enum {
	PRIMARY_MASK = 0x3,
	TAG_LIST = 0x1,
	SMALL_BITS = 4,
	TAG_SMALL = 0xf,
	ATOM_BITS = 6,
	TAG_ATOM = 0xb,
	EMPTY_LIST = 0x3b,

	/* A binary of over 64 bytes only points to them. */
	SUB_BITS_HEADER = 0x124,
	SUB_BITS_BASE = 8,
	HEAP_BITS_DATA = 16,
};

uint64_t emulator_word(const struct emulator *emulator, uint64_t address)
{
	uint64_t word;

	return process_read(emulator->process, address, &word, sizeof(word)) ? word : 0;
}

uint64_t emulator_epoch(const struct emulator *emulator)
{
	uint64_t purger = emulator_word(emulator, emulator->variables[ERLANG_PURGER]);

	return purger ? emulator_word(emulator, purger + emulator->layout->process_reductions) : 0;
}

static bool has_tag(uint64_t term, unsigned int bits, uint64_t tag)
{
	return term % (UINT64_C(1) << bits) == tag;
}

static uint64_t bytes_of_binary(const struct emulator *emulator, uint64_t term)
{
	uint64_t binary = term & -WORD_SIZE;

	if (emulator_word(emulator, binary) != SUB_BITS_HEADER)
		return binary + HEAP_BITS_DATA;
	return emulator_word(emulator, binary + SUB_BITS_BASE) & ~(uint64_t)PRIMARY_MASK;
}

char *emulator_atom(const struct emulator *emulator, uint64_t term)
{
	uint64_t index = term >> ATOM_BITS;
	uint64_t segments =
		emulator_word(emulator, emulator->variables[ERLANG_ATOMS] + ATOM_SEGMENTS);
	uint64_t segment =
		emulator_word(emulator, segments + (index >> ATOM_SEGMENT_BITS) * WORD_SIZE);
	uint64_t atom =
		emulator_word(emulator, segment + index % (1 << ATOM_SEGMENT_BITS) * WORD_SIZE);
	uint8_t fields[ATOM_NAME + WORD_SIZE];
	char text[MAX_ATOM_SIZE];

	if (!has_tag(term, ATOM_BITS, TAG_ATOM) ||
	    !process_read(emulator->process, atom, fields, sizeof(fields)))
		return NULL;

	struct bytes entry = { .data = fields, .size = sizeof(fields) };
	size_t size = number_in(entry, ATOM_LENGTH, sizeof(uint16_t));
	uint64_t name = word_in(entry, ATOM_NAME);

	if (emulator->layout->atoms_are_binaries)
		name = bytes_of_binary(emulator, name);
	if (size > sizeof(text) || !process_read(emulator->process, name, text, size))
		return NULL;
	return g_utf8_make_valid(text, (gssize)size);
}

char *emulator_string(const struct emulator *emulator, uint64_t term)
{
	g_autoptr(GString) text = g_string_new(NULL);
	/* A literal's cells lie side by side. */
	uint8_t bytes[BLOCK_SIZE + WORD_SIZE];
	struct bytes block = { .data = bytes };
	uint64_t block_start = 0;

	while ((term & PRIMARY_MASK) == TAG_LIST && text->len < MAX_STRING_LENGTH) {
		uint64_t cell = term & -WORD_SIZE;

		if (!block.size || cell - block_start >= BLOCK_SIZE) {
			block_start = cell - cell % BLOCK_SIZE;
			block.size = process_read_some(emulator->process, block_start, bytes,
						       sizeof(bytes));
		}

		uint64_t head = word_in(block, cell - block_start);
		gunichar character = (gunichar)(head >> SMALL_BITS);

		if (!has_tag(head, SMALL_BITS, TAG_SMALL) || !g_unichar_validate(character))
			return NULL;
		g_string_append_unichar(text, character);
		term = word_in(block, cell - block_start + WORD_SIZE);
	}
	return term == EMPTY_LIST ? g_strdup(text->str) : NULL;
}
