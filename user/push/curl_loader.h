/* libcurl, loaded only to push: with the libraries behind it, it would slow every start down. */
#pragma once

#include <curl/curl.h>

#include "resolve/base/base.h"

#define LIBCURL_FUNCTIONS(X)                                                                       \
	X(easy_init)                                                                               \
	X(easy_cleanup)                                                                            \
	X(easy_setopt)                                                                             \
	X(easy_perform)                                                                            \
	X(easy_getinfo)                                                                            \
	X(easy_reset)                                                                              \
	X(easy_strerror)                                                                           \
	X(slist_append)                                                                            \
	X(slist_free_all)
#define LIBCURL_POINTER(name) typeof(curl_##name) *(name);

extern struct libcurl {
	LIBCURL_FUNCTIONS(LIBCURL_POINTER)
} libcurl;

bool libcurl_load(GError **error);
