#include <errno.h>

#include "tests/unit/unit.h"
#include "user/files/disk_space.h"

struct disk {
	int error;
	unsigned int deletions_needed;
	unsigned int deletions;
	struct eviction_pause pause;
};

static bool write_file(void *context, GError **error)
{
	const struct disk *disk = context;

	return disk->deletions >= disk->deletions_needed ||
	       fail_with_errno(error, disk->error, "cannot write");
}

static uint64_t delete_file(void *context, bool is_first G_GNUC_UNUSED)
{
	((struct disk *)context)->deletions++;
	return DISK_BLOCK_SIZE;
}

static bool write_blocks(struct disk *disk, uint64_t blocks)
{
	struct eviction eviction = { .write = write_file,
				     .delete_oldest = delete_file,
				     .context = disk };

	return write_with_eviction(&eviction, &disk->pause, blocks * DISK_BLOCK_SIZE, NULL);
}

TEST_ROUNDS(only_as_much_is_deleted_as_is_needed, 2)
{
	struct disk disk = { .error = round ? EDQUOT : ENOSPC, .deletions_needed = 7 };

	ck_assert(write_blocks(&disk, 10));
	ck_assert_uint_eq(disk.deletions, 7);
}

TEST(nothing_is_deleted_for_another_error)
{
	struct disk disk = { .error = EIO, .deletions_needed = 1 };

	ck_assert(!write_blocks(&disk, 1));
	ck_assert_uint_eq(disk.deletions, 0);
}

TEST(deleting_that_does_not_help_pauses_for_ever_longer)
{
	struct disk disk = { .error = ENOSPC, .deletions_needed = 1000 };

	for (int i = 0; i < 100; i++)
		require(!write_blocks(&disk, 1), "it was written");
	ck_assert_uint_eq(disk.deletions, 2);
	disk.pause.ends_at = 0;
	ck_assert(!write_blocks(&disk, 1));
	ck_assert_uint_eq(disk.deletions, 4);
	ck_assert_uint_eq(disk.pause.length, 120 * SECOND);
}
