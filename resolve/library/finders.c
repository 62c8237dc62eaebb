/* Finds addresses in the lines that debuggers and profilers print. */
#include "resolve/base/text_lines.h"
#include "resolve/library/jitresolve.h"

#define PERF_UNKNOWN " [unknown]"
#define GDB_UNKNOWN "??"
#define DIGITS "0123456789"
#define MAX_PATH_LOOKED_AT 256

struct line {
	const char *text;
	size_t length;
};

struct word {
	size_t start;
	size_t end;
};

static size_t skip(struct line line, size_t position, const char *set)
{
	while (position < line.length && line.text[position] && strchr(set, line.text[position]))
		position++;
	return position;
}

static size_t skip_back(struct line line, size_t position, const char *set)
{
	while (position && line.text[position - 1] && strchr(set, line.text[position - 1]))
		position--;
	return position;
}

static bool has_at(struct line line, size_t position, const char *text)
{
	return strlen(text) <= line.length - position &&
	       !memcmp(line.text + position, text, strlen(text));
}

static bool is_word_character(char character)
{
	return g_ascii_isalnum(character) || character == '_';
}

static struct word word_at(struct line line, size_t start)
{
	size_t end = start;

	while (end < line.length && is_word_character(line.text[end]))
		end++;
	return (struct word){ .start = start, .end = end };
}

static bool parse_hex(struct line line, struct word word, uint64_t *value)
{
	struct text_line text = { .start = line.text + word.start, .end = line.text + word.end };

	return text_line_take_hex(&text, value);
}

static bool has_hex_prefix(struct line line, struct word word)
{
	return has_at(line, word.start, "0x") || has_at(line, word.start, "0X");
}

/* "12.0ms   17.3%,0, ,    0x38852ffd485a" */
static bool is_instruments_row(struct line line)
{
	struct line start = { .text = line.text, .length = MIN(line.length, 64) };
	size_t time = skip(start, 0, " \t\xef\xbb\xbf");
	size_t unit = skip(start, time, DIGITS ".");
	size_t share = skip(start, skip(start, unit, " "), "m");

	return unit > time && has_at(start, share, "s") &&
	       has_at(start, skip(start, share + 1, " \t." DIGITS), "%,");
}

/* A whole frame of "root;0x1234;leaf 12". */
static bool is_folded_frame(struct line line, struct word word)
{
	bool is_first = !word.start;
	bool is_followed = has_at(line, word.end, ";");

	if (is_first ? !is_followed : line.text[word.start - 1] != ';')
		return false;

	struct line tail = { .text = line.text + line.length - MIN(line.length, 32),
			     .length = MIN(line.length, 32) };
	size_t end = skip_back(tail, tail.length, " \t");
	size_t count = skip_back(tail, end, DIGITS);
	size_t stack_end = skip_back(tail, count, " \t");

	return count < end && stack_end < count &&
	       (is_followed || line.text + word.end == tail.text + stack_end);
}

/* For a frame in a file, perf script prints the offset in that file, which is no address. */
static bool is_perf_frame(struct line line, struct word word)
{
	static const char *const generated[] = { "/perf-", "//anon", "/memfd:", "/dev/zero" };
	size_t place = word.end + strlen(PERF_UNKNOWN);

	if (!has_at(line, word.end, PERF_UNKNOWN))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(generated); i++) {
		if (memmem(line.text + place, MIN(line.length - place, MAX_PATH_LOOKED_AT),
			   generated[i], strlen(generated[i])))
			return true;
	}
	return !has_at(line, place, " (/");
}

static bool set_span(struct jitresolve_match *match, size_t start, size_t end,
		     enum jitresolve_placement placement)
{
	match->offset = start;
	match->length = end - start;
	match->placement = placement;
	return true;
}

/* "0x1234 in 0x1234 ()" is lldb's and "0x1234 in ?? ()" is gdb's. */
static bool match_debugger_frame(struct line line, struct word word, struct jitresolve_match *match)
{
	size_t keyword = skip(line, word.end, " ");

	if (keyword == word.end || !has_at(line, keyword, "in "))
		return false;

	struct word name = word_at(line, skip(line, keyword + strlen("in"), " "));

	if (has_at(line, name.start, GDB_UNKNOWN))
		return set_span(match, name.start, name.start + strlen(GDB_UNKNOWN),
				JITRESOLVE_REPLACE);
	return has_hex_prefix(line, name) && parse_hex(line, name, &match->address) &&
	       set_span(match, name.start, name.end, JITRESOLVE_REPLACE);
}

static bool match_word(struct line line, struct word word, struct jitresolve_match *match)
{
	if (!parse_hex(line, word, &match->address))
		return false;
	if (is_folded_frame(line, word))
		return set_span(match, word.start, word.end, JITRESOLVE_REPLACE_FRAME);
	if (is_perf_frame(line, word))
		return set_span(match, word.end + 1, word.end + strlen(PERF_UNKNOWN),
				JITRESOLVE_REPLACE);
	/* After a plus sign it is an offset, as in "libc.so.6+0x271d0". */
	if (!has_hex_prefix(line, word) || (word.start && line.text[word.start - 1] == '+'))
		return false;
	return match_debugger_frame(line, word, match) ||
	       set_span(match, word.start, word.end,
			is_instruments_row(line) ? JITRESOLVE_REPLACE : JITRESOLVE_APPEND);
}

bool jitresolve_find_address(const char *text, size_t length, size_t from,
			     struct jitresolve_match *match, void *context G_GNUC_UNUSED)
{
	struct line line = { .text = text, .length = length };

	while (from < length) {
		struct word word = word_at(line, from);

		if (word.end > from && match_word(line, word, match))
			return true;
		from = word.end + 1;
	}
	return false;
}

bool jitresolve_find_last_column(const char *text, size_t length, size_t from,
				 struct jitresolve_match *match, void *context G_GNUC_UNUSED)
{
	struct line line = { .text = text, .length = length };
	struct word column = { .end = skip_back(line, length, " \t") };

	for (column.start = column.end; column.start && !strchr(" \t", text[column.start - 1]);)
		column.start--;
	return column.start >= from && parse_hex(line, column, &match->address) &&
	       set_span(match, column.start, column.end, JITRESOLVE_APPEND);
}
