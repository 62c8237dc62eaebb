/* Replays samples of tests/workloads/Calls.java, with no JVM. Run it from the top of the tree. */
#include <lzma.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/unit/runtime/jvm_replay.h"
#include "tests/unit/unit.h"

#define MAX_FIXTURE_SIZE (8 * MIB)
#define JDK_COUNT 3
#define SEEDS_PER_JDK 4
#define TRIALS 25

#define IN_ROUND "^\\[whole\\];call_stub;Calls.main;Calls.round;"
#define GLUE                                                                                       \
	"(;\\[inlined\\])?(;[^;.]*(adapters|chunks|Buffer|[Ss]tub|[Bb]lob|_Java|Runtime)[^;.]*)*$"
#define LIBRARY "(;(java|sun|jdk)\\.[^;]*)*"

static const char *const fixtures[JDK_COUNT] = { "jdk17", "jdk21", "jdk25" };

/* The workload's whole call tree. */
static const char known_calls[] =
	"^\\[whole\\];call_stub;Calls.main(;java.lang.System.nanoTime|;Calls.round("
	";Calls.shapes(;Calls.(Dot|Line).area|;Calls.Square.area(;Calls.square)?)?|"
	";Calls.tiny(;Calls.tiny1(;Calls.tiny2(;Calls.tiny3)?)?)?|"
	";Calls.exceptions(;Calls.passer(;Calls.thrower(;java.lang.IllegalStateException.<init>" LIBRARY
	")?)?)?|"
	";Calls.math(;java.lang.Math.[a-z]*)?|"
	";Calls.digest(;java.security.MessageDigest.digest" LIBRARY ")?|"
	";Calls.search(;java.lang.String[^;]*)*|"
	";Calls.deoptimise(;Calls.surprise)?)?)?" GLUE;

struct replay {
	uint8_t *bytes;
	struct replay_header header;
	struct replay_sample *samples;
	GArray *pieces;
	struct process_caches *caches;
	struct process *process;
	struct jvm *jvm;
	uint64_t time;
};

struct piece {
	struct replay_piece place;
	const uint8_t *bytes;
};

static void write_piece(const struct replay *replay, const struct piece *piece, const void *bytes)
{
	require(pwrite(replay->process->memory_fd, bytes, piece->place.size,
		       (off_t)piece->place.address) == (ssize_t)piece->place.size,
		"cannot write to the memory");
}

static struct replay open_replay(int jdk)
{
	g_autofree char *path = g_strdup_printf("tests/fixtures/%s.xz", fixtures[jdk % JDK_COUNT]);
	g_autofree char *packed = NULL;
	struct replay replay = { .bytes = g_malloc(MAX_FIXTURE_SIZE),
				 .pieces = g_array_new(FALSE, FALSE, sizeof(struct piece)),
				 .caches = process_caches_new(NULL) };
	uint64_t memory_limit = UINT64_MAX;
	size_t packed_size;
	size_t used = 0;
	size_t size = 0;

	require(g_file_get_contents(path, &packed, &packed_size, NULL), "cannot read %s", path);
	ck_assert_int_eq(lzma_stream_buffer_decode(&memory_limit, 0, NULL, (uint8_t *)packed, &used,
						   packed_size, replay.bytes, &size,
						   MAX_FIXTURE_SIZE),
			 LZMA_OK);
	memcpy(&replay.header, replay.bytes, sizeof(replay.header));
	replay.samples = (struct replay_sample *)(replay.bytes + sizeof(replay.header));
	replay.process = process_new(0, replay.caches);
	replay.process->memory_fd = memfd_create("jvm", MFD_CLOEXEC);
	for (const uint8_t *next = (uint8_t *)(replay.samples + replay.header.sample_count);
	     next < replay.bytes + size;) {
		struct piece piece = { .bytes = next + sizeof(piece.place) };

		memcpy(&piece.place, next, sizeof(piece.place));
		write_piece(&replay, &piece, piece.bytes);
		g_array_append_val(replay.pieces, piece);
		next = piece.bytes + piece.place.size;
	}
	replay.jvm = jvm_new(replay.process, &replay.header.exports);
	return replay;
}

static void close_replay(struct replay *replay)
{
	jvm_free(replay->jvm);
	process_unref(replay->process);
	process_caches_free(replay->caches);
	g_array_unref(replay->pieces);
	g_free(replay->bytes);
}

static char *walk(struct replay *replay, const struct replay_sample *sample)
{
	struct snapshot snapshot = replay_snapshot(sample, ++replay->time);

	return replay_walk(replay->jvm, &snapshot, NULL);
}

/* A line for each sample. */
static char *walk_all(struct replay *replay)
{
	GString *all = g_string_new(NULL);

	for (size_t i = 0; i < replay->header.sample_count; i++) {
		g_autofree char *stack = walk(replay, &replay->samples[i]);

		g_string_append_printf(all, "%s%s", i ? "\n" : "", stack);
	}
	return g_string_free(all, FALSE);
}

static char *names_in(const char *stacks)
{
	g_autoptr(GRegex) details = g_regex_new(":[0-9]+\\[[a-z0-9]+\\]", 0, 0, NULL);

	return g_regex_replace_literal(details, stacks, -1, 0, "", 0, NULL);
}

static bool matches(const char *text, const char *pattern)
{
	return g_regex_match_simple(pattern, text, G_REGEX_MULTILINE, 0);
}

TEST_ROUNDS(every_stack_is_in_the_call_tree, JDK_COUNT)
{
	struct replay replay = open_replay(round);
	g_autofree char *stacks = walk_all(&replay);
	g_autofree char *names = names_in(stacks);
	g_auto(GStrv) lines = g_strsplit(names, "\n", -1);

	/* A few instructions at either end of the SHA-256 and exception stubs have no way out. */
	for (char **line = lines; *line; line++)
		require(matches(*line, known_calls) ||
				matches(*line,
					"^\\[truncated\\](;[^;]*fillInStackTrace)?;StubRoutines[^;]*$"),
			"%s", *line);
	ck_assert(matches(names, IN_ROUND "Calls.shapes;vtable chunks$"));
	ck_assert(matches(names, IN_ROUND "Calls.tiny;Calls.tiny1;I2C/C2I adapters$"));
	ck_assert(matches(names, IN_ROUND "Calls.tiny;Calls.tiny1;Calls.tiny2;I2C/C2I adapters$"));
	ck_assert(matches(names, IN_ROUND "Calls.math;.*StubRoutines"));
	ck_assert(matches(names, IN_ROUND "Calls.digest;.*StubRoutines .(2|compiler)"));
	ck_assert(!matches(names, "i2bBig;StubRoutines"));
	close_replay(&replay);
}

TEST_ROUNDS(lines_tiers_and_inlined_methods, JDK_COUNT)
{
	struct replay replay = open_replay(round);
	g_autofree char *stacks = walk_all(&replay);

	assert_contains(stacks, ";Calls.tiny1:40[inlined];"
				"Calls.tiny2:39[interpreter];Calls.tiny3:38[c2]");
	close_replay(&replay);
}

TEST_ROUNDS(exited_jvm_is_named_from_the_cache, JDK_COUNT)
{
	struct replay replay = open_replay(round);
	g_autofree char *before = walk_all(&replay);

	assert_contains(before, "Calls.tiny2:39[interpreter];Calls.tiny3:38[c2]");
	ck_assert_int_eq(ftruncate(replay.process->memory_fd, 0), 0);
	replay.time = clock_now(CLOCK_MONOTONIC);

	g_autofree char *after = walk_all(&replay);

	assert_contains(after, "Calls.tiny2:39[interpreter];Calls.tiny3:38[c2]");
	close_replay(&replay);
}

TEST_ROUNDS(known_frames_give_the_stacks_that_new_ones_do, JDK_COUNT)
{
	struct replay replay = open_replay(round);

	g_free(walk_all(&replay));
	for (size_t i = 0; i < replay.header.sample_count; i++) {
		struct snapshot snapshot = replay_snapshot(&replay.samples[i], 1);

		known_frames_clear(&replay.jvm->known_frames);

		g_autofree char *first = replay_walk(replay.jvm, &snapshot, NULL);
		g_autofree char *again = replay_walk(replay.jvm, &snapshot, NULL);

		ck_assert_str_eq(again, first);
	}
	close_replay(&replay);
}

TEST_ROUNDS(method_first_read_after_an_unloading_has_no_name, JDK_COUNT)
{
	struct replay replay = open_replay(round);
	uint32_t epoch = 7;

	ck_assert(jvm_prepare(replay.jvm));
	overwrite(replay.process->memory_fd, replay.jvm->unload_counter, &epoch, sizeof(epoch));
	for (size_t i = 0; i < replay.header.sample_count; i++) {
		struct snapshot snapshot = replay_snapshot(&replay.samples[i], i + 1);

		snapshot.probed[PROBE_HOTSPOT] =
			(struct bytes){ &(uint32_t){ epoch - 1 }, sizeof(uint32_t) };

		g_autofree char *stack = replay_walk(replay.jvm, &snapshot, NULL);

		require(!contains(stack, "Calls"), "%s", stack);
	}
	close_replay(&replay);
}

TEST_ROUNDS(method_first_read_after_a_redefinition_has_no_name, JDK_COUNT)
{
	struct replay replay = open_replay(round);
	uint64_t count = 1;

	ck_assert(jvm_prepare(replay.jvm));
	overwrite(replay.process->memory_fd, replay.header.exports.redefinition_counter, &count,
		  sizeof(count));

	g_autofree char *before = walk_all(&replay);

	require(!contains(before, "Calls"), "%s", before);
	replay.time = clock_now(CLOCK_MONOTONIC);

	g_autofree char *after = walk_all(&replay);

	assert_contains(after, "Calls.tiny2:39[interpreter];Calls.tiny3:38[c2]");
	close_replay(&replay);
}

/* Few pieces are about methods and code, so they get every other turn to themselves. */
static const struct piece *damage_a_piece(const struct replay *replay, GRand *random)
{
	size_t first = g_rand_boolean(random) ? replay->header.setup_pieces : 0;
	const struct piece *piece =
		&g_array_index(replay->pieces, struct piece,
			       first + random_below(random, replay->pieces->len - first));
	g_autofree uint8_t *bytes = g_memdup2(piece->bytes, piece->place.size);

	if (random_below(random, 4))
		corrupt(random, bytes, piece->place.size);
	else
		memset(bytes, g_rand_boolean(random) ? 0 : 0xff, piece->place.size);
	write_piece(replay, piece, bytes);
	return piece;
}

static void walk_damaged_samples(struct replay *replay, GRand *random)
{
	for (size_t i = 0; i < replay->header.sample_count; i++) {
		struct replay_sample sample = replay->samples[i];

		if (!random_below(random, 4) && sample.stack_size)
			corrupt(random, sample.stack, sample.stack_size);
		if (!random_below(random, 4))
			corrupt(random, (uint8_t *)sample.registers, sizeof(sample.registers));
		if (!random_below(random, 8))
			sample.stack_size = random_below(random, sample.stack_size + 1);
		g_free(walk(replay, &sample));
	}
}

TEST_ROUNDS(walks_of_damaged_memory_end, JDK_COUNT *SEEDS_PER_JDK)
{
	struct replay replay = open_replay(round);
	g_autoptr(GRand) random = g_rand_new_with_seed((uint32_t)round);

	for (int trial = 0; trial < TRIALS; trial++) {
		g_autoptr(GPtrArray) damaged = g_ptr_array_new();

		/* The first damage comes before anything is cached, and the second after. */
		for (int pass = 0; pass < 2; pass++) {
			for (uint32_t count = 1U << random_below(random, 7); count; count--)
				g_ptr_array_add(damaged, (void *)damage_a_piece(&replay, random));
			walk_damaged_samples(&replay, random);
			replay.time = clock_now(CLOCK_MONOTONIC);
		}
		for (guint i = 0; i < damaged->len; i++)
			write_piece(&replay, damaged->pdata[i],
				    ((struct piece *)damaged->pdata[i])->bytes);
		jvm_free(replay.jvm);
		replay.jvm = jvm_new(replay.process, &replay.header.exports);
		replay.time = 0;
	}
	close_replay(&replay);
}

/* Reads beyond the end fail, as those of unmapped memory do. */
TEST_ROUNDS(walks_of_vanishing_memory_end, JDK_COUNT)
{
	struct replay replay = open_replay(round);
	g_autoptr(GRand) random = g_rand_new_with_seed((uint32_t)round);

	ck_assert(jvm_prepare(replay.jvm));
	g_array_sort(replay.pieces, compare_leading_u64);
	for (size_t left = replay.pieces->len; left;
	     left -= 1 + random_below(random, MIN(left, 200))) {
		uint64_t end =
			g_array_index(replay.pieces, struct piece, left - 1).place.address + 1;

		ck_assert_int_eq(ftruncate(replay.process->memory_fd, (off_t)end), 0);
		replay.time = clock_now(CLOCK_MONOTONIC);
		walk_damaged_samples(&replay, random);
	}
	close_replay(&replay);
}

TEST(a_sample_that_has_had_its_reads_gets_no_more_names)
{
	struct replay replay = open_replay(0);

	for (size_t i = 0; i < replay.header.sample_count; i++) {
		struct snapshot snapshot = replay_snapshot(&replay.samples[i], i + 1);

		require(jvm_prepare(replay.jvm), "the JVM cannot be read");
		process_limit_reads(replay.process);
		process_charge_reads(replay.process, 262144);
		require(!process_is_out_of_reads(replay.process), "the limit is lower");
		process_charge_reads(replay.process, 1);

		g_autofree char *stack = replay_walk(replay.jvm, &snapshot, NULL);

		require(!contains(stack, "Calls"), "%s", stack);
	}
	close_replay(&replay);
}
