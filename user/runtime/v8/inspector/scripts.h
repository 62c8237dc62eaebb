/* The JavaScript that runs in a Node under -e heap. Its source is in script/. */
#pragma once

#include "resolve/base/base.h"

/* This starts the worker, which connects to the socket at `path`, or else to the loopback port. */
char *script_for_start(const char *path, uint16_t port, const char *secret);

char *script_for_closing_port(void);
