/* Keeps names from a target as mere text, wherever they are written. */
#pragma once

#include "resolve/base/base.h"

/* Returns valid UTF-8 with nothing in it that a terminal would act on. */
char *printable(const char *text);
char *printable_vprintf(const char *format, va_list arguments) G_GNUC_PRINTF(1, 0);

/* Appends a JSON string that is also safe inside an HTML script element. */
void append_json_string(GString *out, const char *text);
