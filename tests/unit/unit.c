#include "tests/unit/unit.h"

#include <sys/stat.h>
#include <unistd.h>

bool contains(const char *text, const char *part)
{
	return text && strstr(text, part);
}

int text_file(const char *text)
{
	int fd = memory_file(text, strlen(text));

	require(fd >= 0, "cannot make a file");
	return fd;
}

void append_bytes(int fd, const void *bytes, size_t size)
{
	require(pwrite(fd, bytes, size, lseek(fd, 0, SEEK_END)) == (ssize_t)size, "cannot append");
}

void append_text(int fd, const char *text)
{
	append_bytes(fd, text, strlen(text));
}

void overwrite(int fd, uint64_t offset, const void *bytes, size_t size)
{
	struct stat before;

	require(!fstat(fd, &before) && pwrite(fd, bytes, size, (off_t)offset) == (ssize_t)size,
		"cannot write");
	before.st_mtim.tv_sec++;
	require(!futimens(fd, (struct timespec[]){ before.st_atim, before.st_mtim }),
		"cannot set the time");
}

void add_mapping(struct process *process, struct mapping template)
{
	struct mapping *mapping = mapping_new(&template);

	address_space_map(&process->space, mapping);
	mapping_unref(mapping);
}

const char *kept(const char *text)
{
	static GStringChunk *texts;

	if (!texts)
		texts = g_string_chunk_new(4 * KIB);
	return g_string_chunk_insert_const(texts, text);
}

char *repeated(const char *text, size_t times)
{
	GString *all = g_string_new(NULL);

	while (times--)
		g_string_append(all, text);
	return g_string_free(all, FALSE);
}

uint32_t random_below(GRand *random, size_t limit)
{
	return (uint32_t)g_rand_int_range(random, 0, (int32_t)limit);
}

void corrupt(GRand *random, uint8_t *bytes, size_t size)
{
	static const uint8_t edges[] = { 0, 1, 0x7f, 0x80, 0xff };

	for (uint32_t count = 1 + random_below(random, 6); count; count--)
		bytes[random_below(random, size)] =
			g_rand_boolean(random) ? edges[random_below(random, sizeof(edges))]
					       : (uint8_t)g_rand_int(random);
}
