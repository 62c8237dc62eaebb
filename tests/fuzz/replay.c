/*
 * The whole pipeline, on a damaged fixture of the replay tests. The first byte chooses the fixture,
 * and each four bytes after it are the seed of some damage to what came from the target.
 */
#include <glob.h>

#include "tests/fuzz/common/fuzz.h"
#include "tests/replay/capture_stand_in.h"

#define MAX_SEEDS 32
#define CHANGES_PER_SEED 16

/* A pruned table is mostly zeros, so the damage moves on to a byte that is in use. */
static void damage_item(struct item *item, GRand *random)
{
	if (!item->size)
		return;

	size_t at = g_rand_int(random) % item->size;

	while (at + 1 < item->size && !item->bytes[at])
		at++;
	if (g_rand_boolean(random))
		item->bytes[at] ^= (uint8_t)(1U << g_rand_int_range(random, 0, 8));
	else
		item->bytes[at] = (uint8_t)g_rand_int(random);
}

static void damage(struct fixture *fixture, GRand *random)
{
	static const enum item_kind kinds[] = { ITEM_PAGE, ITEM_ELF_PART, ITEM_CONTENTS };
	g_autoptr(GPtrArray) items =
		fixture_list(fixture, kinds[g_rand_int(random) % G_N_ELEMENTS(kinds)]);

	for (int i = 0; i < CHANGES_PER_SEED && items->len; i++)
		damage_item(items->pdata[g_rand_int(random) % items->len], random);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static glob_t paths;
	struct byte_reader input = { .bytes = bytes, .size = size };

	if (!paths.gl_pathc)
		require(!glob("tests/replay/fixtures/*.xz", 0, NULL, &paths));

	size_t choice = byte_reader_unsigned(&input, 1) % paths.gl_pathc;
	struct fixture *fixture = fixture_load(paths.gl_pathv[choice], NULL);
	g_autoptr(GRand) random = g_rand_new_with_seed(0);

	require(fixture);
	for (int i = 0; i < MAX_SEEDS && byte_reader_left(&input) >= sizeof(uint32_t); i++) {
		g_rand_set_seed(random, byte_reader_u32(&input));
		damage(fixture, random);
	}

	struct result result = run_replay(fixture, random);

	require(g_utf8_validate(result.folded->str, (gssize)result.folded->len, NULL));
	result_clear(&result);
	fixture_free(fixture);
	return 0;
}
