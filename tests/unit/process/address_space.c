#include "user/process/address_space.h"
#include "tests/unit/unit.h"

#define PAGE 4096
#define PAGES 24
#define MOMENTS 120

/* Mappings are told apart by inode; 0 is anonymous memory. */
static void add(void (*how)(struct address_space *, struct mapping *), struct address_space *space,
		uint64_t first_page, uint64_t pages, uint64_t inode, uint64_t time)
{
	struct mapping *mapping = mapping_new(&(struct mapping){
		.start = first_page * PAGE,
		.end = (first_page + pages) * PAGE,
		.inode = inode,
		.created_at = time,
		.path = "",
	});

	how(space, mapping);
	mapping_unref(mapping);
}

static uint64_t inode_at(const struct address_space *space, uint64_t address, uint64_t time)
{
	const struct mapping *mapping = address_space_find(space, address, time);

	return mapping ? mapping->inode : 0;
}

TEST_ROUNDS(every_page_at_every_moment_agrees_with_a_naive_model, 2)
{
	g_autoptr(GRand) random = g_rand_new_with_seed((uint32_t)round);
	uint64_t model[MOMENTS][PAGES] = { 0 };
	struct address_space space;
	uint64_t horizon = 0;

	address_space_init(&space);
	for (uint64_t now = 1; now < MOMENTS; now++) {
		uint64_t first = random_below(random, PAGES);
		uint64_t pages = 1 + random_below(random, MIN(PAGES - first, 8));

		add(address_space_map, &space, first, pages, now, now);
		for (uint64_t page = 0; page < PAGES; page++)
			model[now][page] = page - first < pages ? now : model[now - 1][page];
		if (now % 40 == 0)
			address_space_forget(&space, horizon = now - 10);
		for (uint64_t time = horizon; time <= now; time++) {
			for (uint64_t page = 0; page < PAGES; page++)
				require(inode_at(&space, page * PAGE + page % 2 * (PAGE - 1),
						 time) == model[time][page],
					"page %lu at %lu, seen from %lu", page, time, now);
		}
	}
	address_space_forget(&space, MOMENTS);
	ck_assert_uint_eq(space.replaced->len, 0);
	address_space_clear(&space);
}

TEST(filling_leaves_what_is_known)
{
	const uint64_t expected[] = { 0, 3, 1, 1, 3, 2, 3, 0 };
	struct address_space space;

	address_space_init(&space);
	add(address_space_map, &space, 2, 2, 1, 10);
	add(address_space_map, &space, 5, 1, 2, 10);
	add(address_space_fill, &space, 1, 6, 3, 0);
	for (size_t page = 0; page < G_N_ELEMENTS(expected); page++)
		ck_assert_uint_eq(inode_at(&space, page * PAGE, 20), expected[page]);
	address_space_clear(&space);
}

TEST(flipping_protections_adds_nothing)
{
	struct address_space space;

	address_space_init(&space);
	add(address_space_map, &space, 0, 8, 0, 1);
	for (uint64_t time = 2; time < 100; time++)
		add(address_space_map, &space, time % 8, 1, 0, time);
	ck_assert_uint_eq(address_space_count(&space), 1);
	ck_assert_uint_eq(space.replaced->len, 0);
	address_space_clear(&space);
}

TEST(a_child_has_what_was_there_at_the_fork)
{
	struct address_space parent;
	struct address_space child;

	address_space_init(&parent);
	address_space_init(&child);
	add(address_space_map, &parent, 0, 2, 1, 10);
	add(address_space_map, &parent, 4, 1, 2, 30);
	add(address_space_map, &parent, 1, 1, 3, 30);
	address_space_inherit(&child, &parent, 20);
	address_space_clear(&parent);
	ck_assert_uint_eq(inode_at(&child, PAGE, 40), 1);
	ck_assert_uint_eq(inode_at(&child, 4 * PAGE, 40), 0);
	address_space_clear(&child);
}
