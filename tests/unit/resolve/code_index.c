#include "resolve/jit/code_index.h"
#include "tests/unit/unit.h"

#define NEWEST UINT64_MAX
#define MATCH_KINDS (CODE_MATCH_AMBIGUOUS + 1)

/* The index beside a plain list of all that was ever added. An entry's record is its place. */
struct pair {
	struct code_index *index;
	GArray *model;
	GRand *random;
	uint64_t order;
	uint64_t horizon;
	unsigned int seen[MATCH_KINDS];
};

static struct pair pair_new(int seed)
{
	return (struct pair){
		.index = code_index_new(),
		.model = g_array_new(FALSE, FALSE, sizeof(struct code_entry)),
		.random = g_rand_new_with_seed((uint32_t)seed),
	};
}

static void pair_clear(struct pair *pair)
{
	code_index_free(pair->index);
	g_array_unref(pair->model);
	g_rand_free(pair->random);
}

static void add(struct pair *pair, uint64_t start, uint32_t size)
{
	pair->order += random_below(pair->random, 3);

	struct code_entry entry = {
		.start = start,
		.size = size,
		.order = pair->order,
		.record = pair->model->len,
		.name_hash = random_below(pair->random, 4),
	};

	g_array_append_val(pair->model, entry);
	require(code_index_add(pair->index, &entry), "the index is full");
}

static enum code_match naive_find(const GArray *model, uint64_t address, uint64_t earliest,
				  uint64_t latest, const struct code_entry **found)
{
	*found = NULL;
	for (guint i = 0; i < model->len; i++) {
		const struct code_entry *entry = &g_array_index(model, struct code_entry, i);

		if (address < entry->start || address >= entry->start + entry->size)
			continue;
		if (!*found || entry->order <= earliest)
			*found = entry;
		else if (entry->order <= latest && entry->name_hash != (*found)->name_hash)
			return CODE_MATCH_AMBIGUOUS;
	}
	if (!*found)
		return CODE_MATCH_NONE;
	return (*found)->order <= earliest ? CODE_MATCH_EARLIER : CODE_MATCH_LATER;
}

/* Mistakes gather at the edges of entries. */
static uint64_t pick_address(struct pair *pair)
{
	const struct code_entry *entry = &g_array_index(
		pair->model, struct code_entry, random_below(pair->random, pair->model->len));
	const uint64_t offsets[] = { UINT64_MAX, 0, entry->size - 1, entry->size,
				     g_rand_int(pair->random) % entry->size };

	return entry->start + offsets[random_below(pair->random, G_N_ELEMENTS(offsets))];
}

static void compare(struct pair *pair, uint64_t earliest)
{
	uint64_t address = pick_address(pair);
	uint64_t latest = earliest + random_below(pair->random, 3) * (pair->order / 40);
	const struct code_entry *expected;
	const struct code_entry *found;
	enum code_match right = naive_find(pair->model, address, earliest, latest, &expected);
	enum code_match match = code_index_find(pair->index, address, earliest, latest, &found);

	pair->seen[match]++;
	/* Of a forgotten moment the index may know less, but nothing wrong. */
	if (earliest < pair->horizon && match == CODE_MATCH_AMBIGUOUS)
		return;
	require(match == right, "%#lx at %lu-%lu: match %d, not %d", address, earliest, latest,
		match, right);
	if (match == CODE_MATCH_EARLIER || match == CODE_MATCH_LATER)
		require(found->record == expected->record, "%#lx at %lu: wrong entry", address,
			earliest);
}

TEST_ROUNDS(agrees_with_a_naive_model_at_every_size, 4)
{
	struct pair pair = pair_new(round);
	const uint64_t bases[] = { 0, 0x7f12fffff000, UINT64_MAX - 32 * GIB, 4 * GIB - 1 };

	for (int i = 0; i < 1000; i++) {
		unsigned int bits = random_below(pair.random, i % 8 ? 12 : 33);
		uint64_t size = (UINT64_C(1) << bits) + random_below(pair.random, 3) - 1;
		uint64_t offset = random_below(pair.random, 1024) * (UINT64_C(1) << bits) / 256;

		add(&pair, bases[round] + offset, (uint32_t)CLAMP(size, 1, UINT32_MAX));
		for (int query = 0; query < 5; query++)
			compare(&pair, random_below(pair.random, pair.order + 2));
	}
	for (int match = 0; match < MATCH_KINDS; match++)
		ck_assert_msg(pair.seen[match], "match %d never came up", match);
	pair_clear(&pair);
}

TEST_ROUNDS(pruning_never_gives_a_wrong_entry, 2)
{
	struct pair pair = pair_new(round);

	for (int i = 1; i <= 40000; i++) {
		add(&pair, 0x10000 + 16 * random_below(pair.random, 2000),
		    1 + random_below(pair.random, i % 500 ? 300 : 20000));
		if (i % 10000)
			continue;
		pair.horizon = pair.order - 1000;
		code_index_forget(pair.index, pair.horizon);
		for (int query = 0; query < 100; query++) {
			compare(&pair, pair.horizon + random_below(pair.random, 1000));
			compare(&pair, pair.horizon - random_below(pair.random, 3000));
		}
	}
	ck_assert_uint_lt(code_index_count(pair.index), pair.model->len / 2);
	pair_clear(&pair);
}

TEST(reused_addresses_keep_the_index_small)
{
	const uint64_t addresses = 10000;
	const uint64_t total = 5000000;
	struct code_index *index = code_index_new();
	const struct code_entry *found;
	size_t most = 0;

	for (uint64_t i = 0; i < total; i++) {
		code_index_add(index, &(struct code_entry){ .start = i % addresses * 256,
							    .size = 200,
							    .order = i });
		if (i % (5 * addresses))
			continue;
		most = MAX(most, code_index_count(index));
		code_index_forget(index, i);
	}
	ck_assert_uint_le(most, 6 * addresses);
	ck_assert_int_eq(code_index_find(index, 199, NEWEST, NEWEST, &found), CODE_MATCH_EARLIER);
	ck_assert_uint_eq(found->order, total - addresses);
	code_index_free(index);
}

/* A map that is opened late has a long past. One address in it was never reused. */
TEST_ROUNDS(a_forgotten_past_takes_no_room_while_it_is_read, 2)
{
	const uint64_t addresses = round ? 10000 : 2;
	const uint64_t total = 1000000;
	struct code_index *index = code_index_new();
	const struct code_entry *found;
	size_t most = 0;

	code_index_forget(index, total);
	code_index_add(index, &(struct code_entry){ .start = GIB, .size = 64, .order = 1 });
	for (uint64_t i = 1; i <= total; i++) {
		code_index_add(index, &(struct code_entry){ .start = i % addresses * 64,
							    .size = 64,
							    .order = i });
		most = MAX(most, code_index_count(index));
	}
	ck_assert_uint_le(most, 50000);
	ck_assert_int_eq(code_index_find(index, 0, total, total, &found), CODE_MATCH_EARLIER);
	ck_assert_uint_eq(found->order, total);
	ck_assert_int_eq(code_index_find(index, 0, total / 2, total / 2, &found),
			 CODE_MATCH_AMBIGUOUS);
	ck_assert_int_eq(code_index_find(index, GIB, 0, NEWEST, &found), CODE_MATCH_LATER);
	code_index_free(index);
}

TEST(every_byte_of_a_name_counts_in_its_hash)
{
	char name[] = "JS:*function /app/a.js:5:17";
	uint32_t hash = code_name_hash(name, strlen(name));

	for (size_t i = 0; i < strlen(name); i++) {
		name[i] ^= 1;
		ck_assert_uint_ne(code_name_hash(name, strlen(name)), hash);
		name[i] ^= 1;
		ck_assert_uint_ne(code_name_hash(name, i), hash);
	}
}

TEST(a_full_index_takes_no_more)
{
	struct code_index *index = code_index_new();
	struct code_entry entry = { .size = 16 };
	const struct code_entry *found;

	while (code_index_add(index, &entry))
		entry.start += entry.size;
	ck_assert_uint_eq(code_index_count(index), 1 << 24);
	ck_assert_int_eq(code_index_find(index, entry.start - 1, 0, 0, &found), CODE_MATCH_EARLIER);
	code_index_free(index);
}
