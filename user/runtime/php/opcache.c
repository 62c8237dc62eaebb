#include "user/runtime/php/opcache.h"

#include <fcntl.h>

#include "user/process/memory.h"
#include "user/process/proc_files.h"

#define MAX_KEPT_SIZE (16 * MIB)
#define PIECE_OVERHEAD 64
#define MAX_CANDIDATES 64

/* PHP does not install the headers of these two. The first is zend_smm_shared_globals. */
struct allocator {
	uint64_t segments;
	uint32_t segment_count;
	uint64_t unused[5];
	uint64_t statistics;
};

/* This is how zend_accel_shared_globals starts. */
struct statistics {
	uint64_t lookups[3];
	uint64_t restarts[3]; /* by their reason */
};

struct opcache {
	uint64_t identity; /* it comes first, as it is the key in all_opcaches */
	unsigned int references;
	uint64_t start;
	uint64_t size;
	uint64_t statistics;

	/* The cache has not restarted between these two times. */
	uint64_t stable_from;
	uint64_t stable_until;
	uint64_t restarts;

	GHashTable *pieces; /* that were read in that time */
	size_t kept_size;
	bool has_stale_pieces;
};

struct piece {
	uint64_t address;
	size_t size;
	uint8_t bytes[];
};

static GHashTable *all_opcaches;

static gboolean is_same_piece(const void *left, const void *right)
{
	return !memcmp(left, right, sizeof(struct piece));
}

/* A restart is counted before it frees anything. */
static bool check_restarts(struct opcache *opcache, struct process *process)
{
	uint64_t before = clock_now(CLOCK_MONOTONIC);
	struct statistics now;

	if (!process_read(process, opcache->statistics, &now, sizeof(now)))
		return false;

	uint64_t restarts = now.restarts[0] + now.restarts[1] + now.restarts[2];

	if (restarts != opcache->restarts) {
		opcache->restarts = restarts;
		opcache->stable_from = clock_now(CLOCK_MONOTONIC);
		opcache->has_stale_pieces = true;
	}
	opcache->stable_until = before;
	return true;
}

/* The allocator's own state is the first thing that it allocates, and its segments the second. */
static bool recognise(struct process *process, struct opcache *opcache)
{
	struct allocator allocator;

	if (!process_read(process, opcache->start, &allocator, sizeof(allocator)))
		return false;
	opcache->statistics = allocator.statistics;
	return allocator.segment_count == 1 && allocator.segments - opcache->start < KIB &&
	       allocator.statistics - opcache->start < opcache->size;
}

static struct opcache *share(const struct opcache *found)
{
	if (!all_opcaches)
		all_opcaches = g_hash_table_new(g_int64_hash, g_int64_equal);

	struct opcache *opcache = g_hash_table_lookup(all_opcaches, found);

	if (!opcache) {
		opcache = g_memdup2(found, sizeof(*found));
		opcache->pieces = g_hash_table_new_full(g_int64_hash, is_same_piece, g_free, NULL);
		g_hash_table_add(all_opcaches, opcache);
	}
	opcache->references++;
	return opcache;
}

/* A line is "START-END rw-s OFFSET DEVICE INODE PATH". Reading a true file could hang. */
static bool parse_shared_memory(char *line, struct opcache *opcache)
{
	const char *path = strchr(line, '/');
	char *rest;

	if (g_strcmp0(path, "/dev/zero (deleted)") != 0 &&
	    g_strcmp0(path, "/anon_hugepage (deleted)") != 0)
		return false;
	*opcache = (struct opcache){ .identity = hash_bytes(line, strlen(line)),
				     .start = g_ascii_strtoull(line, &rest, 16) };
	opcache->size = g_ascii_strtoull(rest + 1, &rest, 16) - opcache->start;
	return g_pattern_match_simple(" r??s 00000000 *", rest);
}

struct opcache *opcache_find(struct process *process)
{
	g_autoptr(GString) maps = proc_read(process_open_proc(process, "maps", O_RDONLY));
	char *rest = maps ? maps->str : NULL;
	int candidates = 0;

	for (char *line; candidates < MAX_CANDIDATES && (line = strsep(&rest, "\n"));) {
		struct opcache found;

		if (!parse_shared_memory(line, &found))
			continue;
		candidates++;
		if (!recognise(process, &found))
			continue;

		struct opcache *opcache = share(&found);

		check_restarts(opcache, process);
		return opcache;
	}
	return NULL;
}

void opcache_unref(struct opcache *opcache)
{
	if (!opcache || --opcache->references)
		return;
	g_hash_table_remove(all_opcaches, opcache);
	g_hash_table_unref(opcache->pieces);
	g_free(opcache);
}

uint64_t opcache_start(const struct opcache *opcache)
{
	return opcache->start;
}

uint64_t opcache_size(const struct opcache *opcache)
{
	return opcache->size;
}

void opcache_forget(struct opcache *opcache)
{
	g_hash_table_remove_all(opcache->pieces);
	opcache->kept_size = 0;
	opcache->has_stale_pieces = false;
}

void opcache_advance(struct opcache *opcache)
{
	if (opcache->has_stale_pieces || opcache->kept_size > MAX_KEPT_SIZE)
		opcache_forget(opcache);
}

static const struct piece *read_piece(struct opcache *opcache, struct process *process,
				      const struct piece *key)
{
	g_autofree struct piece *piece = g_malloc(sizeof(*piece) + key->size);

	*piece = *key;
	if (!process_read(process, key->address, piece->bytes, key->size) ||
	    !check_restarts(opcache, process))
		return NULL;
	opcache->kept_size += key->size + PIECE_OVERHEAD;
	g_hash_table_add(opcache->pieces, piece);
	return g_steal_pointer(&piece);
}

struct bytes opcache_read(struct opcache *opcache, struct process *process, uint64_t time,
			  uint64_t address, size_t size)
{
	struct piece key = { .address = address, .size = size };

	if (address - opcache->start >= opcache->size || time < opcache->stable_from)
		return (struct bytes){ 0 };
	if (time > opcache->stable_until && !check_restarts(opcache, process))
		return (struct bytes){ 0 };

	const struct piece *piece = g_hash_table_lookup(opcache->pieces, &key);

	if (!piece)
		piece = read_piece(opcache, process, &key);
	if (!piece || opcache->has_stale_pieces)
		return (struct bytes){ 0 };
	return (struct bytes){ .data = piece->bytes, .size = size };
}
