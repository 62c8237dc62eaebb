#include "tests/replay/host.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static struct {
	struct fixture *fixture;
	const struct host_source *source;
	uint32_t batch;
	struct misses misses;
	GHashTable *files;  /* by descriptor */
	GHashTable *images; /* by path: the descriptor of a sparse copy */
} host;

static _Thread_local bool is_running;

static void close_image(void *fd)
{
	close(GPOINTER_TO_INT(fd));
}

void host_start(struct fixture *fixture, const struct host_source *source)
{
	host.fixture = fixture;
	host.source = source;
	host.batch = 0;
	host.misses = (struct misses){ 0 };
	host.files = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	host.images = g_hash_table_new_full(NULL, NULL, NULL, close_image);
	is_running = true;
}

struct misses host_stop(void)
{
	is_running = false;
	g_hash_table_unref(host.files);
	g_hash_table_unref(host.images);
	return host.misses;
}

void host_pause(bool is_paused)
{
	is_running = !is_paused;
}

bool host_is_running(void)
{
	return is_running;
}

struct fixture *host_fixture(void)
{
	return host.fixture;
}

uint32_t host_batch(void)
{
	return host.batch;
}

void host_next_batch(void)
{
	host.batch++;
}

static const struct item *find(enum item_kind kind, const char *path, uint64_t offset)
{
	struct item_key key = { .kind = kind, .path = path, .offset = offset, .batch = host.batch };

	if (host.source)
		host.source->update(key);
	return fixture_find(host.fixture, key);
}

const struct item *host_item(enum item_kind kind, const char *path, uint64_t offset)
{
	const struct item *item = find(kind, path, offset);

	if (!item && kind == ITEM_PAGE)
		host.misses.memory++;
	else if (!item)
		host.misses.files++;
	return item;
}

struct open_file *host_file(int fd)
{
	return is_running ? g_hash_table_lookup(host.files, GINT_TO_POINTER(fd)) : NULL;
}

static void add_file(int fd, const struct open_file *file)
{
	if (fd >= 0)
		g_hash_table_insert(host.files, GINT_TO_POINTER(fd),
				    g_memdup2(file, sizeof(*file)));
}

void host_copy_file(int fd, int copy_fd)
{
	if (host_file(fd))
		add_file(copy_fd, host_file(fd));
}

void host_forget_file(int fd)
{
	if (is_running)
		g_hash_table_remove(host.files, GINT_TO_POINTER(fd));
}

/* One name for each file. The targets of a fixture have the recording's own root. */
static const char *plain_path(const char *given)
{
	static const char own_descriptors[] = "/proc/self/fd/";
	g_autofree char *path = g_canonicalize_filename(given, "/");
	int length = 0;

	if (g_str_has_prefix(path, own_descriptors)) {
		const struct open_file *file =
			host_file((int)g_ascii_strtoll(path + strlen(own_descriptors), NULL, 10));

		if (file)
			return file->path;
	}
	if (sscanf(path, "/proc/%*[0-9]/root%n", &length) == 0 && length)
		return g_intern_string(path[length] ? path + length : "/");
	return g_intern_string(path);
}

bool host_status(const char *path, struct statx *status)
{
	const struct item *item = host_item(ITEM_STATUS, plain_path(path), 0);

	if (!item || item->size != sizeof(*status)) {
		errno = ENOENT;
		return false;
	}
	memcpy(status, item->bytes, sizeof(*status));
	return true;
}

/* Most of a pruned table is zeros, which a hole holds for nothing. */
static void write_sparsely(int fd, const struct item *part)
{
	static const uint8_t zeros[FIXTURE_PAGE_SIZE];

	for (size_t at = 0; at < part->size; at += sizeof(zeros)) {
		size_t size = MIN(sizeof(zeros), part->size - at);

		if (memcmp(part->bytes + at, zeros, size) != 0 &&
		    pwrite(fd, part->bytes + at, size, (off_t)(part->key.offset + at)) < 0)
			g_error("cannot copy %s: %s", part->key.path, g_strerror(errno));
	}
}

/* libelf and libdw read a descriptor by themselves, so each has a real file behind it. */
static int image_of(const char *path, uint64_t size)
{
	void *known;

	if (g_hash_table_lookup_extended(host.images, path, NULL, &known))
		return GPOINTER_TO_INT(known);

	int fd = memfd_create("replay", MFD_CLOEXEC);

	if (fd < 0 || ftruncate(fd, (off_t)size))
		g_error("cannot copy %s: %s", path, g_strerror(errno));
	for (const struct item *part = fixture_find_part(host.fixture, path, size); part;
	     part = fixture_find_part(host.fixture, path, part->key.offset - 1)) {
		write_sparsely(fd, part);
		if (!part->key.offset)
			break;
	}
	g_hash_table_insert(host.images, (void *)path, GINT_TO_POINTER(fd));
	return fd;
}

int host_open(const char *path, int flags)
{
	struct open_file file = { .path = plain_path(path), .flags = flags };
	struct statx status;

	if (!host_status(file.path, &status))
		return -1;
	if ((flags & O_ACCMODE) != O_RDONLY) {
		errno = EROFS;
		return -1;
	}

	/* BPF needs the real file while recording. One in /proc may be gone by now. */
	bool is_real = host.source && (status.stx_size || !g_str_has_prefix(file.path, "/proc/"));
	int fd = is_real ? open(file.path, flags)
			 : fcntl(image_of(file.path, status.stx_size), F_DUPFD_CLOEXEC, 0);

	add_file(fd, &file);
	return fd;
}

static ssize_t fault(void)
{
	errno = EIO;
	return -1;
}

static ssize_t read_memory(const char *path, uint8_t *buffer, size_t size, uint64_t address)
{
	size_t done = 0;

	while (done < size) {
		size_t skipped = (address + done) % FIXTURE_PAGE_SIZE;
		size_t part = MIN(size - done, FIXTURE_PAGE_SIZE - skipped);
		const struct item *page = host_item(ITEM_PAGE, path, address + done - skipped);

		if (!page || page->size != FIXTURE_PAGE_SIZE)
			return done ? (ssize_t)done : fault();
		memcpy(buffer + done, page->bytes + skipped, part);
		done += part;
	}
	return (ssize_t)done;
}

static ssize_t copy_from(const struct item *item, void *buffer, size_t size, uint64_t offset)
{
	if (offset >= item->size)
		return 0;
	size = MIN(size, item->size - offset);
	memcpy(buffer, item->bytes + offset, size);
	return (ssize_t)size;
}

static ssize_t read_elf(const char *path, void *buffer, size_t size, uint64_t offset)
{
	const struct item *part = fixture_find_part(host.fixture, path, offset);
	ssize_t done = part ? copy_from(part, buffer, size, offset - part->key.offset) : 0;

	host.misses.files += (size_t)done < size && size != FINGERPRINT_PIECE_SIZE;
	return done || !size ? done : fault();
}

ssize_t host_read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
	const struct open_file *file = host_file(fd);
	struct statx status;

	if (file->flags & O_PATH) {
		errno = EBADF;
		return -1;
	}
	if (g_pattern_match_simple("/proc/*/mem", file->path))
		return read_memory(file->path, buffer, size, offset);
	if (!host_status(file->path, &status))
		return fault();
	/* Files in /proc have no size. Others are saved as they were at their longest. */
	if (status.stx_size || !g_str_has_prefix(file->path, "/proc/"))
		size = offset < status.stx_size ? MIN(size, status.stx_size - offset) : 0;
	if (!size)
		return 0;

	const struct item *contents = find(ITEM_CONTENTS, file->path, 0);

	if (contents)
		return copy_from(contents, buffer, size, offset);
	if (host.source)
		return host.source->read_elf(file->path, fd, buffer, size, offset);
	return read_elf(file->path, buffer, size, offset);
}
