#include "user/metrics/server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define MAX_REQUEST_SIZE (8 * KIB)
#define FIRST_CLIENT 2 /* among the descriptors that are polled */
#define PAUSE_AFTER_FAILURE 100000

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct client {
	int fd;
	size_t size;
	char request[MAX_REQUEST_SIZE + 1];
};

/* A new client takes the place of the oldest, so those that stay silent shut nobody out. */
struct metrics_server {
	int listener;
	int stop_fd;
	GThread *thread;
	page_writer *write_page;
	void *context;
	struct client clients[MAX_METRICS_CLIENTS];
	size_t accepted;
};

static bool parse_address(const char *text, union address *address)
{
	const char *colon = strrchr(text, ':');
	g_autofree char *host = g_strndup(text, colon ? (size_t)(colon - text) : 0);
	guint64 port;

	if (!g_ascii_string_to_unsigned(colon ? colon + 1 : text, 10, 1, UINT16_MAX, &port, NULL))
		return false;
	if (*host == '[' && g_str_has_suffix(host, "]"))
		*strrchr(host, ']') = '\0';
	address->v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6,
					     .sin6_port = htons((uint16_t)port) };
	if (inet_pton(AF_INET6, host + (*host == '['), &address->v6.sin6_addr) == 1)
		return true;
	address->v4 = (struct sockaddr_in){ .sin_family = AF_INET,
					    .sin_port = htons((uint16_t)port),
					    .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	return !*host || !strcmp(host, "localhost") ||
	       inet_pton(AF_INET, host + (*host == '['), &address->v4.sin_addr) == 1;
}

static int listen_at(const char *text, GError **error)
{
	union address address;
	const int on = 1;

	if (!parse_address(text, &address)) {
		fail(error, "'%s' is not an address; give a port, such as 9464, or 0.0.0.0:9464",
		     text);
		return -1;
	}

	autoclose int fd =
		socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) &&
	    !bind(fd, &address.any, sizeof(address)) && !listen(fd, MAX_METRICS_CLIENTS))
		return steal_fd(&fd);
	fail(error, "cannot serve metrics at %s: %s; give --metrics another address", text,
	     g_strerror(errno));
	return -1;
}

struct metrics_server *metrics_server_new(const char *address, GError **error)
{
	int listener = listen_at(address, error);

	if (listener < 0)
		return NULL;

	struct metrics_server *server = g_new0(struct metrics_server, 1);

	server->listener = listener;
	server->stop_fd = eventfd(0, EFD_CLOEXEC);
	for (size_t i = 0; i < MAX_METRICS_CLIENTS; i++)
		server->clients[i].fd = -1;
	return server;
}

/* The answer is a few kilobytes, and so fits in the socket's buffer. */
static void answer(const struct metrics_server *server, const struct client *client)
{
	g_auto(GStrv) words = g_strsplit_set(client->request, " ?\r\n", 3);
	bool is_head = !strcmp(words[0], "HEAD");
	g_autoptr(GString) body = g_string_new(NULL);
	unsigned int status = is_head || !strcmp(words[0], "GET")
				      ? server->write_page(words[1], body, server->context)
				      : 405;
	g_autofree char *reply = g_strdup_printf(
		"HTTP/1.1 %u %s\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
		"Content-Length: %zu\r\nAllow: GET, HEAD\r\nConnection: close\r\n\r\n%s",
		status, status == 200 ? "OK" : "Error", body->len, is_head ? "" : body->str);

	send(client->fd, reply, strlen(reply), MSG_NOSIGNAL);
}

static void read_from(const struct metrics_server *server, struct client *client)
{
	ssize_t size =
		read(client->fd, client->request + client->size, MAX_REQUEST_SIZE - client->size);

	if (size < 0 && errno == EAGAIN)
		return;
	client->size += (size_t)MAX(size, 0);
	client->request[client->size] = '\0';
	if (strstr(client->request, "\n\r\n") || strstr(client->request, "\n\n"))
		answer(server, client);
	else if (size > 0 && client->size < MAX_REQUEST_SIZE)
		return;
	close_fd(&client->fd);
}

static void accept_client(struct metrics_server *server)
{
	int fd = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

	/* Without descriptors, the same client would be offered again at once. */
	if (fd < 0) {
		g_usleep(PAUSE_AFTER_FAILURE);
		return;
	}

	struct client *client = &server->clients[server->accepted++ % MAX_METRICS_CLIENTS];

	close_fd(&client->fd);
	client->fd = fd;
	client->size = 0;
}

static void *serve(void *context)
{
	struct metrics_server *server = context;
	struct pollfd polled[FIRST_CLIENT + MAX_METRICS_CLIENTS] = {
		{ .fd = server->stop_fd, .events = POLLIN },
		{ .fd = server->listener, .events = POLLIN },
	};

	while (!polled[0].revents) {
		for (size_t i = 0; i < MAX_METRICS_CLIENTS; i++)
			polled[FIRST_CLIENT + i] =
				(struct pollfd){ .fd = server->clients[i].fd, .events = POLLIN };
		if (poll(polled, G_N_ELEMENTS(polled), -1) < 0)
			continue;
		for (size_t i = 0; i < MAX_METRICS_CLIENTS; i++) {
			if (polled[FIRST_CLIENT + i].revents)
				read_from(server, &server->clients[i]);
		}
		if (polled[1].revents)
			accept_client(server);
	}
	return NULL;
}

void metrics_server_start(struct metrics_server *server, page_writer *write_page, void *context)
{
	server->write_page = write_page;
	server->context = context;
	server->thread = g_thread_new("jitprof-metrics", serve, server);
}

void metrics_server_free(struct metrics_server *server)
{
	eventfd_write(server->stop_fd, 1);
	g_clear_pointer(&server->thread, g_thread_join);
	for (size_t i = 0; i < MAX_METRICS_CLIENTS; i++)
		close_fd(&server->clients[i].fd);
	close_fd(&server->listener);
	close_fd(&server->stop_fd);
	g_free(server);
}
