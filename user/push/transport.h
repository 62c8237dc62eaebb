/* Posts to one server: by itself over plain HTTP, and with the host's libcurl for TLS or a proxy.
 */
#pragma once

#include "user/push/http_message.h"

struct transport;

/* Fails if libcurl is needed and missing. */
struct transport *transport_new(bool is_encrypted, GError **error);
void transport_free(struct transport *transport);

/* The caller clears the reply. */
struct http_reply transport_post(struct transport *transport, const struct http_request *request);
