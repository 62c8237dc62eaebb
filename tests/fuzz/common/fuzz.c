#include "tests/fuzz/common/fuzz.h"

#include <stdio.h>
#include <stdlib.h>

__attribute__((constructor)) static void make_warnings_fatal(void)
{
	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
}

void fuzz_fail(const char *condition, const char *file, int line)
{
	fprintf(stderr, "%s:%d: ERROR: not true: %s\n", file, line, condition);
	abort();
}

void touch(const char *text)
{
	volatile size_t length = text ? strlen(text) : 0;

	(void)length;
}

struct byte_reader take_part(struct byte_reader *input)
{
	size_t size = byte_reader_unsigned(input, sizeof(uint16_t));

	size = MIN(size, byte_reader_left(input));
	return (struct byte_reader){ .bytes = byte_reader_take(input, size), .size = size };
}
