/* Pyroscope's /ingest takes a series for each service, as pprof files of a limited size. */
#pragma once

#include "user/push/protocol.h"

extern const struct push_protocol pyroscope_protocol;

/* A service is named after the thread's container, else its systemd unit, else its process. */
char *service_name_of(const struct thread *thread);
