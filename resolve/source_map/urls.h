/* The URLs by which a script names its map, and a map its sources. Nothing here is fetched. */
#pragma once

#include "resolve/base/base.h"

/* Gives the path of a file: URL, and a copy of any other name. */
char *url_to_path(const char *name);

/* The base is a path or a URL. The result is a path if it names a file, and else a URL. */
char *url_resolve(const char *base, const char *reference);

bool url_has_data(const char *url);

/* Decodes a data: URL where it is. Returns false if it is malformed. */
bool url_decode_data(GString *url);
