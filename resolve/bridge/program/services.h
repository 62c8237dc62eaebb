/* The bridge uses only those functions of the C library that every glibc has. */
#pragma once

#include <stddef.h>

#include "resolve/bridge/protocol.h"

/* These end the program if jitprof has gone. A field is followed by a 0, and is to be freed. */
char *read_field(size_t *size);
void write_field(const void *bytes, size_t size);
void write_text(const char *text);

/* If it is missing, this says so to jitprof and ends the program. */
void *load_function(const char *library, const char *name);

/* Each loads what it needs, sends the first field, and serves until jitprof has gone. */
void serve_posts(void);
void serve_debuginfod(void);
void serve_users(void);
