/* Pyroscope's /ingest takes a series for each service, as pprof files of a limited size. */
#pragma once

#include "user/push/protocol.h"

extern const struct push_protocol pyroscope_protocol;
