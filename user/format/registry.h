/* Finds formats in the table of all of them. */
#pragma once

#include "user/format/format.h"

/* These return NULL if there is no such format. */
const struct format *format_find(const char *name);
const struct format *format_of_path(const char *path);

/* Tells by the extension. */
bool format_can_read_path(const char *path);

const struct format_reader *format_reader_of(const uint8_t *bytes, size_t size);

/* Lists the formats with all of these uses, with commas but for the last separator. */
char *format_names(unsigned int uses, bool for_diff, const char *last_separator);
char *format_extensions(const char *last_separator);
