#include "resolve/text_lines.h"

#include <unistd.h>

static bool is_blank(char character)
{
	return character == ' ' || character == '\t';
}

static struct text_line trimmed(const char *start, const char *end)
{
	size_t mark = strlen(BYTE_ORDER_MARK);

	if ((size_t)(end - start) >= mark && !memcmp(start, BYTE_ORDER_MARK, mark))
		start += mark;
	/* A writer that goes on in a file truncated under it leaves a hole of NULs. */
	while (start < end && (is_blank(*start) || !*start))
		start++;
	while (end > start && is_blank(end[-1]))
		end--;
	return (struct text_line){ start, end };
}

struct text_lines text_lines_of(const char *bytes, size_t size)
{
	return (struct text_lines){ .position = bytes, .end = bytes + size };
}

bool text_lines_next(struct text_lines *lines, struct text_line *line)
{
	const char *start = lines->position;

	if (!lines->next_newline || lines->next_newline < start) {
		const char *newline = memchr(start, '\n', (size_t)(lines->end - start));

		lines->next_newline = newline ? newline : lines->end;
	}

	const char *carriage_return = memchr(start, '\r', (size_t)(lines->next_newline - start));
	const char *end = carriage_return ? carriage_return : lines->next_newline;

	if (end == lines->end)
		return false;
	lines->position = end + 1;
	*line = trimmed(start, end);
	return true;
}

struct text_line text_lines_rest(const struct text_lines *lines)
{
	return trimmed(lines->position, lines->end);
}

struct text_line text_line_read(int fd, uint64_t offset, char *buffer, size_t size)
{
	ssize_t result = pread(fd, buffer, size, (off_t)offset);
	size_t length = result > 0 ? (size_t)result : 0;
	struct text_lines lines = text_lines_of(buffer, length);
	struct text_line line;

	return text_lines_next(&lines, &line) ? line : trimmed(buffer, buffer + length);
}

size_t text_line_cut_length(struct text_line line, size_t limit)
{
	size_t length = MIN((size_t)(line.end - line.start), limit);

	while (length && is_blank(line.start[length - 1]))
		length--;
	return length;
}

bool text_line_take_hex(struct text_line *line, uint64_t *value)
{
	static const uint8_t digits_plus_1[UINT8_MAX + 1] = { ['0'] = 1, 2,  3,	 4,  5,		 6,
							      7,	 8,  9,	 10, ['A'] = 11, 12,
							      13,	 14, 15, 16, ['a'] = 11, 12,
							      13,	 14, 15, 16 };
	const char *next = line->start;
	uint64_t number = 0;

	if (line->end - next > 2 && next[0] == '0' && (next[1] | 0x20) == 'x')
		next += 2;

	const char *digits = next;

	for (unsigned int digit; next < line->end && (digit = digits_plus_1[(uint8_t)*next]);
	     next++) {
		if (number >> 60)
			return false;
		number = number * 16 + digit - 1;
	}
	if (next == digits || (next < line->end && !is_blank(*next)))
		return false;
	while (next < line->end && is_blank(*next))
		next++;
	line->start = next;
	*value = number;
	return true;
}
