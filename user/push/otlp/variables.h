/* The environment variables with which OpenTelemetry's exporters are set up. */
#pragma once

#include "user/push/pusher.h"

/* As the value of --otlp, this takes the address from the variables. */
#define URL_FROM_VARIABLES "env"
#define OTLP_ENDPOINT_VARIABLE "OTEL_EXPORTER_OTLP_ENDPOINT"
#define OTLP_PROFILES_ENDPOINT_VARIABLE "OTEL_EXPORTER_OTLP_PROFILES_ENDPOINT"

/* NULL for a variable that is empty too. */
const char *otlp_variable(const char *name);

/* Fills in what no option has set. */
bool otlp_read_variables(struct push_options *options, GError **error);

/* The service of processes that name none themselves, or NULL. It lasts as long as the options. */
const char *otlp_default_service(const struct push_options *options);
