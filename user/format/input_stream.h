/*
 * The bytes of a file or a pipe, unpacked if they are gzipped. zlib's gzread cannot tell how much
 * of a pipe it has taken, and never returns from an endless run of empty gzip members.
 */
#pragma once

#include "resolve/base/base.h"

struct input_stream;

/* "-" is standard input. */
struct input_stream *input_stream_open(const char *path, GError **error);
void input_stream_close(struct input_stream *stream);

/* Fills the buffer. *size becomes smaller only at the end of the file. */
bool input_stream_read(struct input_stream *stream, uint8_t *buffer, size_t *size, GError **error);

/* How many bytes of the file itself have been used. */
uint64_t input_stream_file_size(const struct input_stream *stream);
