/* The input chooses one of the recorded samples, and then lists damage to it and to the JVM. */
#include <lzma.h>

#include "tests/fuzz/common/target.h"
#include "tests/unit/runtime/jvm_replay.h"

#define MAX_FIXTURE_SIZE (8 * MIB)
#define MAX_DAMAGES 64

/* Any other mode damages methods and code, before anything is cached. */
enum mode {
	AFTER_CACHING = 1,
	IN_SETUP, /* what jvm_prepare reads, which is slow to read again */
	MODE_COUNT = 8,
};

struct piece {
	struct replay_piece place;
	const uint8_t *bytes;
};

static struct fixture {
	const char *path;
	const struct replay_header *header;
	const struct replay_sample *samples;
	GArray *pieces;
	struct process *process;
	struct jvm *healthy;
} fixtures[] = { { .path = "tests/fixtures/jdk17.xz" },
		 { .path = "tests/fixtures/jdk21.xz" },
		 { .path = "tests/fixtures/jdk25.xz" } };

static void write_piece(const struct fixture *fixture, const struct piece *piece)
{
	target_write(fixture->process, piece->place.address, piece->bytes, piece->place.size);
}

static void load(struct fixture *fixture)
{
	g_autofree char *packed = NULL;
	uint8_t *bytes = g_malloc(MAX_FIXTURE_SIZE);
	size_t packed_size;
	size_t size = 0;

	require(g_file_get_contents(fixture->path, &packed, &packed_size, NULL));
	require(lzma_stream_buffer_decode(&(uint64_t){ UINT64_MAX }, 0, NULL, (uint8_t *)packed,
					  &(size_t){ 0 }, packed_size, bytes, &size,
					  MAX_FIXTURE_SIZE) == LZMA_OK);
	fixture->header = (const struct replay_header *)bytes;
	fixture->samples = (const struct replay_sample *)(fixture->header + 1);
	fixture->pieces = g_array_new(FALSE, FALSE, sizeof(struct piece));
	fixture->process = mock_target_new();
	fixture->process->caches = process_caches_new(NULL);
	for (const uint8_t *next = (uint8_t *)(fixture->samples + fixture->header->sample_count);
	     next < bytes + size;) {
		struct piece piece = { .bytes = next + sizeof(piece.place) };

		memcpy(&piece.place, next, sizeof(piece.place));
		write_piece(fixture, &piece);
		g_array_append_val(fixture->pieces, piece);
		next = piece.bytes + piece.place.size;
	}
	fixture->healthy = jvm_new(fixture->process, &fixture->header->exports);
	require(jvm_prepare(fixture->healthy));
}

/* Gives the piece of memory that it changed, if any. */
static const struct piece *damage(const struct fixture *fixture, struct byte_reader *input,
				  bool is_in_setup, struct replay_sample *sample)
{
	bool is_in_sample = byte_reader_u8(input) % 4 == 0;
	size_t number = byte_reader_unsigned(input, 2);
	size_t offset = byte_reader_unsigned(input, 2);
	size_t size = 1 + byte_reader_u8(input) % sizeof(uint64_t);
	uint64_t value = byte_reader_unsigned(input, size);
	size_t setup = fixture->header->setup_pieces;

	if (is_in_sample) {
		size_t end = offsetof(struct replay_sample, stack) + sample->stack_size;

		memcpy((uint8_t *)sample + offset % (end - size), &value, size);
		return NULL;
	}

	const struct piece *piece = &g_array_index(
		fixture->pieces, struct piece,
		is_in_setup ? number % setup : setup + number % (fixture->pieces->len - setup));

	offset %= MAX(piece->place.size, 1);
	target_write(fixture->process, piece->place.address + offset, &value,
		     MIN(size, piece->place.size - offset));
	return piece;
}

static void borrow_setup(struct jvm *jvm, const struct jvm *healthy)
{
	jvm->layout = healthy->layout;
	jvm->has_layout = true;
	memcpy(jvm->heaps, healthy->heaps, sizeof(jvm->heaps));
	jvm->heap_count = healthy->heap_count;
	jvm->call_stub_return = healthy->call_stub_return;
	jvm->unload_counter = healthy->unload_counter;
	jvm->transitions = healthy->transitions;
}

static void walk(struct jvm *jvm, const struct replay_sample *sample, uint64_t time)
{
	struct snapshot snapshot = replay_snapshot(sample, time);

	g_free(replay_walk(jvm, &snapshot, NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct byte_reader input = { .bytes = bytes, .size = size };
	struct fixture *fixture = &fixtures[byte_reader_u8(&input) % G_N_ELEMENTS(fixtures)];
	g_autoptr(GPtrArray) damaged = g_ptr_array_new();

	if (!fixture->header)
		load(fixture);

	const struct replay_sample *recorded =
		&fixture->samples[byte_reader_u8(&input) % fixture->header->sample_count];
	struct replay_sample sample = *recorded;
	struct jvm *jvm = jvm_new(fixture->process, &fixture->header->exports);
	enum mode mode = byte_reader_u8(&input) % MODE_COUNT;

	if (mode != IN_SETUP)
		borrow_setup(jvm, fixture->healthy);
	if (mode == AFTER_CACHING)
		walk(jvm, recorded, 1);
	for (int i = 0; i < MAX_DAMAGES && byte_reader_left(&input); i++) {
		const struct piece *piece = damage(fixture, &input, mode == IN_SETUP, &sample);

		if (piece)
			g_ptr_array_add(damaged, (void *)piece);
	}
	/* A later sample has what is cached checked again. */
	walk(jvm, &sample, clock_now(CLOCK_MONOTONIC));
	if (mode != IN_SETUP)
		jvm->transitions = NULL;
	jvm_free(jvm);
	for (guint i = 0; i < damaged->len; i++)
		write_piece(fixture, damaged->pdata[i]);
	return 0;
}
