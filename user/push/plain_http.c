#include "user/push/plain_http.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>

#include "resolve/bridge/protocol.h"

#define DEFAULT_PORT 80
#define DEADLINE_CHECK_MS 100
#define SILENCE (HTTP_SILENCE_SECONDS * SECOND)

struct exchange {
	const struct http_request *request;
	uint64_t ends_at;
};

/* getaddrinfo cannot be interrupted, so it has a thread, which may outlast the request. */
struct lookup {
	char *host;
	char port[8];
	GAsyncQueue *done;
	struct addrinfo *addresses;
	int result;
};

static void clear_lookup(void *context)
{
	struct lookup *lookup = context;

	g_free(lookup->host);
	g_async_queue_unref(lookup->done);
	g_clear_pointer(&lookup->addresses, freeaddrinfo);
}

static void *run_lookup(void *context)
{
	struct lookup *lookup = context;

	/* No name stands for the loopback addresses, which a root without /etc/hosts needs. */
	lookup->result =
		getaddrinfo(strcmp(lookup->host, "localhost") ? lookup->host : NULL, lookup->port,
			    &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &lookup->addresses);
	g_async_queue_push(lookup->done, lookup);
	g_atomic_rc_box_release_full(lookup, clear_lookup);
	return NULL;
}

static bool is_overdue(const struct exchange *exchange, uint64_t until)
{
	uint64_t deadline = *exchange->request->deadline;

	return clock_now(CLOCK_MONOTONIC) > MIN(until, MIN(deadline, exchange->ends_at));
}

/* Returns NULL, or why there are no addresses. */
static const char *look_up(const struct exchange *exchange, GUri *uri, struct addrinfo **addresses)
{
	struct lookup *lookup = g_atomic_rc_box_new0(struct lookup);
	uint64_t until = clock_now(CLOCK_MONOTONIC) + SILENCE;
	bool is_done = false;

	lookup->host = g_strdup(g_uri_get_host(uri));
	lookup->done = g_async_queue_new();
	g_snprintf(lookup->port, sizeof(lookup->port), "%d",
		   g_uri_get_port(uri) < 0 ? DEFAULT_PORT : g_uri_get_port(uri));

	GThread *thread =
		g_thread_try_new("lookup", run_lookup, g_atomic_rc_box_acquire(lookup), NULL);

	if (thread)
		g_thread_unref(thread);
	else
		run_lookup(lookup);
	while (!is_done && !is_overdue(exchange, until))
		is_done = g_async_queue_timeout_pop(lookup->done,
						    DEADLINE_CHECK_MS * G_TIME_SPAN_MILLISECOND);

	const char *failure = !is_done	       ? g_strerror(ETIMEDOUT)
			      : lookup->result ? gai_strerror(lookup->result)
					       : NULL;

	if (!failure)
		*addresses = g_steal_pointer(&lookup->addresses);
	g_atomic_rc_box_release_full(lookup, clear_lookup);
	return failure;
}

static bool await_socket(const struct exchange *exchange, struct pollfd *socket, uint64_t patience)
{
	uint64_t until = clock_now(CLOCK_MONOTONIC) + patience;

	while (!is_overdue(exchange, until)) {
		if (poll(socket, 1, DEADLINE_CHECK_MS) > 0)
			return true;
	}
	return false;
}

/* Returns the socket, or a negative error number. */
static int connect_to(const struct exchange *exchange, const struct addrinfo *address)
{
	autoclose int fd =
		socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int number = ETIMEDOUT;

	if (fd < 0 || (connect(fd, address->ai_addr, address->ai_addrlen) && errno != EINPROGRESS))
		return -errno;
	/* An address that swallows packets must leave time for the others. */
	if (await_socket(exchange, &(struct pollfd){ .fd = fd, .events = POLLOUT },
			 address->ai_next ? SILENCE / 4 : SILENCE))
		getsockopt(fd, SOL_SOCKET, SO_ERROR, &number, &(socklen_t){ sizeof(number) });
	return number ? -number : steal_fd(&fd);
}

static int open_connection(const struct exchange *exchange, GUri *uri, char **failure)
{
	struct addrinfo *addresses = NULL;
	const char *reason = look_up(exchange, uri, &addresses);
	int fd = -1;

	if (reason) {
		*failure = g_strdup_printf("cannot resolve %s: %s", g_uri_get_host(uri), reason);
		return -1;
	}
	for (const struct addrinfo *next = addresses; next && fd < 0; next = next->ai_next)
		fd = connect_to(exchange, next);
	freeaddrinfo(addresses);
	if (fd < 0)
		*failure = g_strdup_printf("cannot connect to %s: %s", g_uri_get_host(uri),
					   g_strerror(-fd));
	return MAX(fd, -1);
}

static GString *format_request(const struct http_request *request)
{
	const char *host = strstr(request->url, "//") + 2;
	const char *path = host + strcspn(host, "/?#");
	g_autofree char *headers = g_strjoinv("\r\n", request->headers);
	GString *text = g_string_new(NULL);

	g_string_printf(text,
			"POST %s%.*s HTTP/1.1\r\nHost: %.*s\r\nConnection: close\r\n"
			"Content-Length: %zu\r\n%s\r\n\r\n",
			*path == '/' ? "" : "/", (int)strcspn(path, "#"), path, (int)(path - host),
			host, request->size, headers);
	return g_string_append_len(text, request->body, (gssize)request->size);
}

/* Returns NULL, or why it ended before the reply did. */
static const char *converse(const struct exchange *exchange, int fd, struct http_reply *reply)
{
	g_autoptr(GString) output = format_request(exchange->request);
	g_autofree char *input = g_malloc(MAX_REPLY_SIZE);
	size_t sent = 0;

	for (size_t received = 0; received < MAX_REPLY_SIZE;) {
		struct pollfd socket = { .fd = fd,
					 .events = sent < output->len ? POLLIN | POLLOUT : POLLIN };

		if (!await_socket(exchange, &socket,
				  exchange->request->connection->timeout ?: SILENCE))
			return g_strerror(ETIMEDOUT);
		/* A server may answer, as with 413, and hang up before it has read the body. */
		if (socket.revents == POLLOUT) {
			ssize_t count =
				send(fd, output->str + sent, output->len - sent, MSG_NOSIGNAL);

			sent += (size_t)MAX(count, 0);
			continue;
		}

		ssize_t count = recv(fd, input + received, MAX_REPLY_SIZE - received, 0);

		if (count <= 0)
			return count ? g_strerror(errno) : "it closed the connection";
		received += (size_t)count;
		g_string_truncate(reply->body, 0);
		if (http_reply_parse(reply, input, received))
			break;
	}
	return NULL;
}

void plain_http_post(const struct http_request *request, struct http_reply *reply)
{
	g_autoptr(GUri) uri = g_uri_parse(request->url, G_URI_FLAGS_ENCODED, NULL);
	struct exchange exchange = {
		.request = request,
		.ends_at = clock_now(CLOCK_MONOTONIC) +
			   (request->connection->timeout ?: HTTP_REQUEST_SECONDS * SECOND),
	};

	/* The query comes from a spool file, and must not add lines to the request. */
	if (!uri || strpbrk(request->url, " \r\n")) {
		reply->failure = g_strdup("the request's URL is malformed");
		return;
	}

	autoclose int fd = open_connection(&exchange, uri, &reply->failure);

	if (fd < 0)
		return;

	const char *reason = converse(&exchange, fd, reply);

	if (!reply->status)
		reply->failure = g_strdup_printf("no reply from %s: %s", g_uri_get_host(uri),
						 reason ?: "what it sent is not plain HTTP");
}
