#include "resolve/debug/debug_files.h"

#include <errno.h>
#include <fcntl.h>
#include <lzma.h>
#include <unistd.h>
#include <zlib.h>

#include "resolve/base/byte_reader.h"
#include "resolve/bridge/bridge.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define MAX_LINK_SIZE 4096
#define MAX_SIZE_TO_CHECKSUM (4 * GIB)
#define MAX_MINI_DEBUG_INFO_SIZE (128 * MIB)
#define MAX_COMPRESSION_RATIO 64

static struct elf_file *open_if_build_id(int fd, const char *build_id)
{
	struct elf_file *file = fd >= 0 ? elf_file_open(fd) : NULL;

	if (file && g_strcmp0(file->build_id, build_id) != 0)
		g_clear_pointer(&file, elf_file_free);
	return file;
}

bool debuginfod_is_available(void)
{
	g_autoptr(bridge_t) bridge = bridge_open(BRIDGE_DEBUGINFOD, NULL);

	return bridge;
}

static int download(const char *build_id)
{
	g_autoptr(bridge_t) bridge = bridge_open(BRIDGE_DEBUGINFOD, NULL);

	if (!bridge)
		return -1;
	bridge_write_text(bridge, build_id);

	g_autoptr(GString) path = bridge_read(bridge);

	return path->len ? open(path->str, O_RDONLY | O_CLOEXEC) : -1;
}

/* A build id is only hex digits and proves the match, so the host's own files may serve too. */
static struct elf_file *find_by_build_id(const char *build_id, const struct debug_search *search)
{
	if (!build_id)
		return NULL;

	g_autofree char *path =
		g_strdup_printf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", build_id, build_id + 2);
	struct elf_file *file =
		open_if_build_id(search->open_in_root(search->root_fd, path), build_id);

	if (file)
		return file;

	autoclose int host = open("/", O_PATH | O_CLOEXEC);

	return open_if_build_id(search->open_in_root(host, path), build_id);
}

static struct elf_file *find_on_server(const char *build_id, const struct debug_search *search)
{
	return build_id && search->asks_debuginfod ? open_if_build_id(download(build_id), build_id)
						   : NULL;
}

static uint64_t hole_size_at(const struct elf_file *file, uint64_t offset)
{
	off_t data = lseek(file->fd, (off_t)offset, SEEK_DATA);

	if (data < 0)
		return errno == ENXIO ? file->size - offset : 0;
	return MIN((uint64_t)data, file->size) - offset;
}

/* Holes are not read: they cost a target nothing to make. */
static bool has_checksum(const struct elf_file *file, uint32_t expected)
{
	uint8_t chunk[64 * KIB];
	uLong checksum = 0;

	if (file->size > MAX_SIZE_TO_CHECKSUM)
		return false;
	for (uint64_t offset = 0, size; offset < file->size; offset += size) {
		size = hole_size_at(file, offset);
		if (size) {
			checksum = crc32_combine(checksum ^ UINT32_MAX, UINT32_MAX, (z_off_t)size);
			continue;
		}
		size = MIN(sizeof(chunk), file->size - offset);
		if (!read_at(file->fd, offset, chunk, size))
			return false;
		checksum = crc32_z(checksum, chunk, size);
	}
	return checksum == expected;
}

/* The reader's bytes are the caller's to free. */
static struct byte_reader read_link_section(const struct elf_file *file, const char *name)
{
	const GElf_Shdr *section = elf_file_section(file, name);

	if (!section || section->sh_size > MAX_LINK_SIZE)
		return (struct byte_reader){ .failed = true };
	return (struct byte_reader){ .bytes = elf_file_read_section(file, section),
				     .size = section->sh_size };
}

/* A file cannot hold its own checksum, so a link to the file's own name passes over it. */
static struct elf_file *find_by_link(const struct elf_file *file, const struct debug_search *search)
{
	static const char *const places[][2] = { { "/", "" },
						 { "/", ".debug" },
						 { DEBUG_DIRECTORY, "" } };
	struct byte_reader link = read_link_section(file, ".gnu_debuglink");
	g_autofree void *bytes = (void *)link.bytes;
	g_autofree char *directory = g_path_get_dirname(search->path);

	if (!bytes)
		return NULL;

	const char *name = byte_reader_string(&link);

	/* The checksum is last, whether or not the name is padded as it should be. */
	byte_reader_seek(&link, link.size - sizeof(uint32_t));

	uint32_t checksum = byte_reader_u32(&link);

	for (size_t i = 0; !link.failed && i < G_N_ELEMENTS(places); i++) {
		g_autofree char *path =
			g_build_filename(places[i][0], directory, places[i][1], name, NULL);
		struct elf_file *found = open_if_build_id(
			search->open_in_root(search->root_fd, path), file->build_id);

		if (found && has_checksum(found, checksum))
			return found;
		elf_file_free(found);
	}
	return NULL;
}

struct elf_file *find_debug_file(const struct elf_file *file, const struct debug_search *search)
{
	struct elf_file *found = find_by_build_id(file->build_id, search);

	if (!found)
		found = find_by_link(file, search);
	return found ? found : find_on_server(file->build_id, search);
}

struct elf_file *find_shared_debug_file(const struct elf_file *debug_file,
					const struct debug_search *search)
{
	struct byte_reader link = read_link_section(debug_file, ".gnu_debugaltlink");
	g_autofree void *bytes = (void *)link.bytes;

	if (!bytes)
		return NULL;

	const char *path = byte_reader_string(&link);
	const char *tail = strstr(path, "/.dwz/");
	/* Distributions give a path from the debug file's place, which leads to this directory. */
	g_autofree char *absolute =
		*path != '/' && tail ? g_strconcat(DEBUG_DIRECTORY, tail, NULL) : g_strdup(path);
	size_t id_size = byte_reader_left(&link);
	g_autofree char *build_id = build_id_text(byte_reader_take(&link, id_size), id_size);

	if (id_size < 2)
		return NULL;

	struct elf_file *found =
		open_if_build_id(search->open_in_root(search->root_fd, absolute), build_id);

	if (!found)
		found = find_by_build_id(build_id, search);
	return found ? found : find_on_server(build_id, search);
}

struct elf_file *open_mini_debug_info(const struct elf_file *file)
{
	const GElf_Shdr *section = elf_file_section(file, ".gnu_debugdata");
	g_autofree uint8_t *packed = elf_file_read_section(file, section);

	if (!section || !packed)
		return NULL;

	size_t room = MIN(section->sh_size * MAX_COMPRESSION_RATIO + MIB, MAX_MINI_DEBUG_INFO_SIZE);
	/* Only the pages that get written to take memory. */
	g_autofree uint8_t *unpacked = g_try_malloc(room);
	uint64_t memory_limit = MAX_MINI_DEBUG_INFO_SIZE;
	size_t consumed = 0;
	size_t size = 0;

	if (!unpacked ||
	    lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed, &consumed, section->sh_size,
				      unpacked, &size, room) != LZMA_OK)
		return NULL;
	return elf_file_open(memory_file(unpacked, size));
}

bool wants_dwarf_of(const struct elf_file *file, enum dwarf_use use)
{
	static const char *const libc[] = {
		"libc.so.6", "ld-linux-x86-64.so.2", "ld-linux-aarch64.so.1",
		"libm.so.6", "libstdc++.so.6",	     NULL
	};

	return use == DWARF_BUT_FOR_LIBC ? !file->soname || !g_strv_contains(libc, file->soname)
					 : use == DWARF_OF_ALL;
}
