#include "user/push/transport.h"

#include <inttypes.h>

#include "resolve/bridge/bridge.h"
#include "user/push/plain_http.h"

struct transport {
	const char *needs_libcurl; /* what does, or NULL */
	struct bridge *bridge;
};

/* These are the ones that libcurl obeys for plain HTTP. */
static const char *proxy_variable(void)
{
	static const char *const names[] = { "http_proxy", "all_proxy", "ALL_PROXY" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		if (*(g_getenv(names[i]) ?: ""))
			return names[i];
	}
	return NULL;
}

static bool open_bridge(struct transport *transport, GError **error)
{
	if (!transport->bridge)
		transport->bridge = bridge_open(BRIDGE_POST, error);
	if (!transport->bridge)
		g_prefix_error(error, "pushing with %s needs the host's libcurl: ",
			       transport->needs_libcurl);
	return transport->bridge;
}

struct transport *transport_new(bool is_encrypted, GError **error)
{
	struct transport *transport = g_new0(struct transport, 1);

	transport->needs_libcurl = is_encrypted ? "HTTPS" : proxy_variable();
	if (transport->needs_libcurl && !open_bridge(transport, error))
		g_clear_pointer(&transport, transport_free);
	return transport;
}

void transport_free(struct transport *transport)
{
	g_clear_pointer(&transport->bridge, bridge_close);
	g_free(transport);
}

static void write_request(struct bridge *bridge, const struct http_request *request)
{
	const struct connection_options *connection = request->connection;
	g_autofree char *timeout = g_strdup_printf("%" PRIu64, connection->timeout / MILLISECOND);
	g_autofree char *headers = g_strjoinv("\n", request->headers);

	bridge_set_deadline(bridge, request->deadline);
	bridge_write_text(bridge, request->url);
	bridge_write_text(bridge, connection->ca_file);
	bridge_write_text(bridge, connection->certificate_file);
	bridge_write_text(bridge, connection->key_file);
	bridge_write_text(bridge, timeout);
	bridge_write_text(bridge, headers);
	bridge_write(bridge, request->body, request->size);
}

static void read_reply(struct bridge *bridge, struct http_reply *reply)
{
	g_autoptr(GString) status = bridge_read(bridge);
	g_autoptr(GString) retry_after = bridge_read(bridge);
	g_autoptr(GString) body = bridge_read(bridge);
	g_autoptr(GString) failure = bridge_read(bridge);
	long last_status = g_ascii_strtoll(status->str, NULL, 10);

	/* If a reply breaks off after 100 Continue, libcurl gives that as its status. */
	reply->status = last_status >= 200 ? last_status : 0;
	reply->retry_after = parse_retry_after(retry_after->str);
	g_string_append_len(reply->body, body->str, (gssize)body->len);
	if (!reply->status)
		reply->failure = g_strdup(failure->len ? failure->str : "libcurl was cut short");
}

struct http_reply transport_post(struct transport *transport, const struct http_request *request)
{
	struct http_reply reply = { .body = g_string_new(NULL) };
	g_autoptr(GError) error = NULL;

	if (!transport->needs_libcurl) {
		plain_http_post(request, &reply);
	} else if (!open_bridge(transport, &error)) {
		reply.failure = g_strdup(error->message);
	} else {
		write_request(transport->bridge, request);
		read_reply(transport->bridge, &reply);
		if (bridge_has_failed(transport->bridge))
			g_clear_pointer(&transport->bridge, bridge_close);
	}
	return reply;
}
