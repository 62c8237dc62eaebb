#include "resolve/base/text_lines.h"

#define USUAL_LINE_SIZE 256

bool text_is_utf16(const char *start, size_t size)
{
	return size >= 2 && (!memcmp(start, "\xff\xfe", 2) || !memcmp(start, "\xfe\xff", 2));
}

struct text_lines text_lines_of(const char *bytes, size_t size)
{
	return (struct text_lines){ .position = bytes, .end = bytes + size };
}

struct text_line text_line_read(int fd, uint64_t offset, char *buffer, size_t size)
{
	/* Nearly every line fits a short read. */
	ssize_t result = read_some_at(fd, offset, buffer, MIN(size, USUAL_LINE_SIZE));

	if (result == USUAL_LINE_SIZE && !memchr(buffer, '\n', USUAL_LINE_SIZE))
		result = read_some_at(fd, offset, buffer, size);

	size_t length = result > 0 ? (size_t)result : 0;
	struct text_lines lines = text_lines_of(buffer, length);
	struct text_line line;

	return text_lines_next(&lines, &line) ? line : text_line_trimmed(buffer, buffer + length);
}
