/* Lines and columns of a text table, as editors save them: any line end, a BOM, tabs. */
#pragma once

#include "resolve/base.h"

struct text_lines {
	const char *position;
	const char *end;
	const char *next_newline;
};

/* Without its line end, and trimmed of blanks. */
struct text_line {
	const char *start;
	const char *end;
};

struct text_lines text_lines_of(const char *bytes, size_t size);

/* False when no whole line is left. */
bool text_lines_next(struct text_lines *lines, struct text_line *line);

/* What is left after the last line end. */
struct text_line text_lines_rest(const struct text_lines *lines);

/* Reads the line at a file offset into buffer. A line that does not fit is cut. */
struct text_line text_line_read(int fd, uint64_t offset, char *buffer, size_t size);

/* The length of the line's first `limit` bytes, less any blanks that they end in. */
size_t text_line_cut_length(struct text_line line, size_t limit);

/* Takes a hex column, with or without 0x, and the blanks after it, off the line's start. */
bool text_line_take_hex(struct text_line *line, uint64_t *value);
