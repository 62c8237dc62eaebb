/* Makes the page's data small: numbers are varints, and each part is deflated and put in base64. */
#pragma once

#include "resolve/base/base.h"

void append_varint(GString *column, uint64_t number);

/* Appends a script element that holds the bytes. page/model/unpack.mjs reads it. */
void write_packed(const char *id, const GString *bytes, GString *out);
