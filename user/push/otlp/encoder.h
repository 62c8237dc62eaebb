/* Turns a profile into OTLP requests. */
#pragma once

#include "user/push/protocol.h"

/* Unpacked. A Collector passes requests on over gRPC, which takes 4 MiB by default. */
#define MAX_OTLP_REQUEST_SIZE (3 * MIB)

void otlp_encode(struct profile *profile, const struct encoding *encoding, request_visitor *visit,
		 void *context);
