/* Splits an OTLP request that a server finds too large. */
#pragma once

#include "user/push/protocol.h"

/* Each half has only the entries of the dictionary that its samples use. */
bool otlp_split(const char *query, const void *body, size_t size, request_visitor *visit,
		void *context);
