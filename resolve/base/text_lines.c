#include "resolve/base/text_lines.h"

#define USUAL_LINE_SIZE 256

const uint8_t hex_digits_plus_1[UINT8_MAX + 1] = {
	['0'] = 1,  ['1'] = 2,	['2'] = 3,  ['3'] = 4,	['4'] = 5,  ['5'] = 6,
	['6'] = 7,  ['7'] = 8,	['8'] = 9,  ['9'] = 10, ['a'] = 11, ['b'] = 12,
	['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16, ['A'] = 11, ['B'] = 12,
	['C'] = 13, ['D'] = 14, ['E'] = 15, ['F'] = 16,
};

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
