#include "tests/replay/live_source.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/replay/elf_pruning.h"

#define MAX_WHOLE_FILE_SIZE (16 * MIB)

static GHashTable *elf_reads; /* by path: an array of struct extent */
static GHashTable *mappings;  /* each line of /proc/PID/maps that has been seen */

static void fetch_clocks(GString *out)
{
	struct timespec times[4];

	clock_gettime(CLOCK_MONOTONIC, &times[0]);
	clock_gettime(CLOCK_BOOTTIME, &times[1]);
	clock_gettime(CLOCK_REALTIME, &times[2]);
	clock_getres(CLOCK_REALTIME_COARSE, &times[3]);

	struct clocks clocks = { .monotonic = timespec_ns(times[0]),
				 .boottime = timespec_ns(times[1]),
				 .realtime = timespec_ns(times[2]),
				 .tick = timespec_ns(times[3]) };

	g_string_append_len(out, (const char *)&clocks, sizeof(clocks));
}

static void fetch_status(const char *path, GString *out)
{
	struct statx status;

	if (statx(AT_FDCWD, path, 0, STATX_BASIC_STATS | STATX_BTIME | STATX_MNT_ID, &status))
		return;
	status.stx_atime = (struct statx_timestamp){ 0 };
	g_string_append_len(out, (const char *)&status, sizeof(status));
}

static bool is_erlang_code(const char *path)
{
	g_autofree char *target = g_file_read_link(path, NULL);

	return target && g_str_has_prefix(target, "/memfd:vmem");
}

static void fetch_link(const char *path, GString *out)
{
	g_autofree char *target = g_file_read_link(path, NULL);

	g_string_append(out, target ? target : "");
}

static void fetch_directory(const char *path, GString *out)
{
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);

	for (const char *name; directory && (name = g_dir_read_name(directory));)
		g_string_append_printf(out, "%s/", name);
}

static void fetch_bytes(const char *path, uint64_t offset, size_t size, GString *out)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char chunk[FIXTURE_PAGE_SIZE];

	if (fd < 0)
		return;
	while (out->len < size) {
		ssize_t part = pread(fd, chunk, sizeof(chunk), (off_t)(offset + out->len));

		if (part <= 0)
			break;
		g_string_append_len(out, chunk, part);
	}
	close(fd);
}

static bool is_elf_file(const char *path)
{
	if (g_hash_table_contains(elf_reads, path))
		return true;

	g_autoptr(GString) start = g_string_new(NULL);

	fetch_bytes(path, 0, SELFMAG, start);
	if (!g_str_has_prefix(start->str, ELFMAG))
		return false;
	g_hash_table_insert(elf_reads, g_strdup(path),
			    g_array_new(FALSE, FALSE, sizeof(struct extent)));
	return true;
}

/* Such a file only has to show that it is not ELF. */
static bool is_read_where_mapped(const char *path)
{
	g_autofree char *target = g_file_read_link(path, NULL);

	return g_str_has_suffix(target ? target : path, ".dll") ||
	       (target && g_str_has_prefix(target, "/memfd:doublemapper"));
}

/* False for what a fixture does not hold in this form. */
static bool fetch(struct item_key key, GString *out)
{
	switch (key.kind) {
	case ITEM_CLOCKS:
		fetch_clocks(out);
		return true;
	case ITEM_STATUS:
		fetch_status(key.path, out);
		return true;
	case ITEM_LINK:
		fetch_link(key.path, out);
		return true;
	case ITEM_DIRECTORY:
		fetch_directory(key.path, out);
		return true;
	case ITEM_PAGE:
		fetch_bytes(key.path, key.offset, FIXTURE_PAGE_SIZE, out);
		return true;
	case ITEM_CONTENTS:
		/* A table of mounts would tell of the machine. */
		if (g_pattern_match_simple("/proc/*mount*", key.path) || is_elf_file(key.path))
			return false;
		fetch_bytes(key.path, 0, MAX_WHOLE_FILE_SIZE, out);
		if (is_read_where_mapped(key.path) || is_erlang_code(key.path))
			g_string_truncate(out, SELFMAG);
		return true;
	default:
		return false;
	}
}

/* Reads end at the size that a file has in their batch, so one version serves while it grows. */
static bool has_only_grown(const struct item *old, const GString *now)
{
	return old->key.kind == ITEM_CONTENTS && !g_str_has_prefix(old->key.path, "/proc/") &&
	       now->len >= old->size && !memcmp(old->bytes, now->str, old->size);
}

static void update(struct item_key key)
{
	struct item *item = fixture_find(host_fixture(), key);

	if (item && item->checked_in == key.batch)
		return;
	if (!elf_reads) {
		elf_reads = g_hash_table_new(g_str_hash, g_str_equal);
		mappings = g_hash_table_new(g_str_hash, g_str_equal);
	}

	g_autoptr(GString) now = g_string_new(NULL);

	if (!fetch(key, now))
		return;
	if (item && has_only_grown(item, now))
		item = fixture_put(host_fixture(), item->key, now->str, now->len);
	else if (!item || item->size != now->len || memcmp(item->bytes, now->str, now->len) != 0)
		item = fixture_put(host_fixture(), key, now->str, now->len);
	item->checked_in = key.batch;
}

static ssize_t read_elf(const char *path, int fd, void *buffer, size_t size, uint64_t offset)
{
	GArray *reads = g_hash_table_lookup(elf_reads, path);
	struct extent extent = { .offset = offset, .size = size };

	if (!reads) {
		errno = EIO;
		return -1;
	}
	g_array_append_val(reads, extent);
	return pread(fd, buffer, size, (off_t)offset);
}

const struct host_source live_source = { .update = update, .read_elf = read_elf };

static void save_process(uint32_t pid)
{
	static const char *const files[] = { "stat",	"status",  "maps",    "cgroup",
					     "cmdline", "environ", "uid_map", "timens_offsets" };

	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		g_autofree char *path = g_strdup_printf("/proc/%u/%s", pid, files[i]);

		host_item(ITEM_STATUS, path, 0);

		const struct item *contents = host_item(ITEM_CONTENTS, path, 0);

		if (strcmp(files[i], "maps") != 0)
			continue;

		g_auto(GStrv) lines = g_strsplit((const char *)contents->bytes, "\n", -1);

		for (char **line = lines; *line; line++)
			g_hash_table_add(mappings, (char *)g_intern_string(*line));
	}
}

void live_source_start_batch(uint32_t pid)
{
	g_autoptr(GPtrArray) statuses = fixture_list(host_fixture(), ITEM_STATUS);

	for (guint i = 0; i < statuses->len; i++) {
		const char *path = ((const struct item *)statuses->pdata[i])->key.path;
		struct statx status;

		if (g_str_has_prefix(path, "/proc/") || !host_status(path, &status))
			continue;
		if (S_ISREG(status.stx_mode))
			host_item(ITEM_CONTENTS, path, 0);
	}
	save_process(pid);
	/* The clocks go last, so that no file is from their future. */
	host_item(ITEM_CLOCKS, "", 0);
}

/* The executable mappings of a file. A line is "START-END rwxp OFFSET DEVICE INODE PATH". */
static GArray *mappings_of(const char *path)
{
	GArray *found = g_array_new(FALSE, FALSE, sizeof(struct code_mapping));
	GHashTableIter iterator;
	char *line;

	g_hash_table_iter_init(&iterator, mappings);
	while (g_hash_table_iter_next(&iterator, (void **)&line, NULL)) {
		struct code_mapping mapping;

		if (g_strcmp0(strchr(line, '/'), path) != 0)
			continue;
		mapping.start = g_ascii_strtoull(line, &line, 16);
		mapping.end = g_ascii_strtoull(line + 1, &line, 16);
		mapping.offset = g_ascii_strtoull(line + strlen(" rwxp"), NULL, 16);
		if (line[3] == 'x')
			g_array_append_val(found, mapping);
	}
	return found;
}

void live_source_finish(struct fixture *fixture)
{
	GHashTableIter iterator;
	const char *path;
	GArray *reads;

	g_hash_table_iter_init(&iterator, elf_reads);
	while (g_hash_table_iter_next(&iterator, (void **)&path, (void **)&reads)) {
		g_autoptr(GArray) code = mappings_of(path);

		add_pruned_elf(fixture, path, reads, code);
	}
}
