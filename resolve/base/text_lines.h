/* Reads the lines and columns of a text table as editors save them: any line end, a BOM, tabs. */
#pragma once

#include "resolve/base/base.h"

#define UTF16_PROBLEM "it is UTF-16 text; save it as UTF-8"

struct text_lines {
	const char *position;
	const char *end;
	const char *next_newline;
	const char *next_return;
};

/* A line is held without its line end, and trimmed of blanks. */
struct text_line {
	const char *start;
	const char *end;
};

bool text_is_utf16(const char *start, size_t size);

struct text_lines text_lines_of(const char *bytes, size_t size);

/* Reads the line at a file offset into buffer. A line that does not fit is cut. */
struct text_line text_line_read(int fd, uint64_t offset, char *buffer, size_t size);

static inline bool text_is_blank(char character)
{
	return character == ' ' || character == '\t';
}

static inline struct text_line text_line_trimmed(const char *start, const char *end)
{
	size_t mark = strlen(BYTE_ORDER_MARK);

	if ((size_t)(end - start) >= mark && !memcmp(start, BYTE_ORDER_MARK, mark))
		start += mark;
	/* A writer that goes on in a file truncated under it leaves a hole of NULs. */
	while (start < end && (text_is_blank(*start) || !*start))
		start++;
	while (end > start && text_is_blank(end[-1]))
		end--;
	return (struct text_line){ .start = start, .end = end };
}

/* What was found for an earlier line may lie far ahead still. */
static inline const char *text_lines_find(const struct text_lines *lines, const char **found,
					  char character)
{
	if (!*found || *found < lines->position) {
		const char *next =
			memchr(lines->position, character, (size_t)(lines->end - lines->position));

		*found = next ? next : lines->end;
	}
	return *found;
}

/* Returns false when no whole line is left. */
static inline bool text_lines_next(struct text_lines *lines, struct text_line *line)
{
	const char *start = lines->position;
	const char *newline = text_lines_find(lines, &lines->next_newline, '\n');
	const char *carriage_return = text_lines_find(lines, &lines->next_return, '\r');
	const char *end = MIN(newline, carriage_return);

	if (end == lines->end)
		return false;
	lines->position = end + 1;
	*line = text_line_trimmed(start, end);
	return true;
}

/* What is left after the last line end. */
static inline struct text_line text_lines_rest(const struct text_lines *lines)
{
	return text_line_trimmed(lines->position, lines->end);
}

/* Returns the length of the line's first `limit` bytes, less any blanks that they end in. */
static inline size_t text_line_cut_length(struct text_line line, size_t limit)
{
	size_t length = MIN((size_t)(line.end - line.start), limit);

	while (length && text_is_blank(line.start[length - 1]))
		length--;
	return length;
}

/* Takes a number, with or without 0x, and the blanks after it off the line. */
static inline bool text_line_take_hex(struct text_line *line, uint64_t *value)
{
	const char *digits = line->start;
	const char *end = line->end;
	uint64_t number = 0;

	if (end - digits > 2 && digits[0] == '0' && (digits[1] | 0x20) == 'x')
		digits += 2;

	const char *next = digits;

	/* A number that is too long stops at a digit, which is no blank. */
	for (; next < end && g_ascii_isxdigit(*next) && !(number >> 60); next++)
		number = number * 16 + (uint64_t)(*next & 15) + (*next > '9' ? 9 : 0);
	if (next == digits || (next < end && !text_is_blank(*next)))
		return false;
	while (next < end && text_is_blank(*next))
		next++;
	line->start = next;
	*value = number;
	return true;
}
