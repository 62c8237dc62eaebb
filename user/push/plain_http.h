/* Posts without TLS or a proxy, which needs nothing of the host. Each has its own connection. */
#pragma once

#include "user/push/http_message.h"

void plain_http_post(const struct http_request *request, struct http_reply *reply);
