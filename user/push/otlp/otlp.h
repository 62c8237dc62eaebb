/* OpenTelemetry's protocol for profiles, as protocol buffers over HTTP. */
#pragma once

#include "user/push/protocol.h"

extern const struct push_protocol otlp_protocol;
