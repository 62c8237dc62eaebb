/* Cuts a profile into requests for Pyroscope's /ingest: a series for each service, in parts. */
#pragma once

#include "user/profile/profile.h"

typedef void request_visitor(const char *query, const GString *body, void *context);

/* The labels are keys and values in turn. */
void series_visit_requests(struct profile *profile, const GPtrArray *labels, request_visitor *visit,
			   void *context);

/*
 * Visits two requests that together have the samples of this one, and that Pyroscope takes for no
 * repeat of any other. False if it cannot be split.
 */
bool series_split_request(const char *query, const void *body, size_t size, request_visitor *visit,
			  void *context);

/* From the thread's container, else its systemd unit, else its process's name. */
char *service_name_of(const struct thread *thread);

/* Fails unless Pyroscope would store the label as it is. */
bool series_check_label(const char *key, const char *value, GError **error);
