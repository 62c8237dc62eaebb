#include "user/runtime/v8/inspector/port_client.h"

#include <json.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

#define MAX_ANSWER_SIZE (32 * KIB)
#define ANSWER_SECONDS 10
#define ACCEPT_INTERVAL_US 1000
#define ID_LABEL "\"id\": \""
#define LIST_REQUEST "GET /json/list HTTP/1.1\r\nHost: localhost\r\n\r\n"
/* The key only guards against caching proxies, and there is none. */
#define UPGRADE_REQUEST                                                                            \
	"GET /%s HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"     \
	"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"

/* RFC 6455, section 5.2 */
#define FINAL_TEXT_FRAME 0x81
#define MASKED_WITH_16_BIT_LENGTH 0xfe

static bool dial(int fd, const struct tcp_socket *listener)
{
	struct sockaddr_in6 six = { .sin6_family = AF_INET6,
				    .sin6_port = htons(listener->port),
				    .sin6_addr = listener->address };
	struct sockaddr_in four = { .sin_family = AF_INET,
				    .sin_port = six.sin6_port,
				    .sin_addr.s_addr = listener->address.s6_addr32[3] };

	/* Linux takes the wildcard address to mean the loopback interface. */
	if (IN6_IS_ADDR_V4MAPPED(&listener->address))
		return !connect(fd, (const struct sockaddr *)&four, sizeof(four));
	return !connect(fd, (const struct sockaddr *)&six, sizeof(six));
}

static int connect_to_process(int proc_fd, const struct tcp_socket *listener)
{
	autoclose int fd = socket(IN6_IS_ADDR_V4MAPPED(&listener->address) ? AF_INET : AF_INET6,
				  SOCK_STREAM | SOCK_CLOEXEC, 0);
	uint64_t deadline = clock_now(CLOCK_MONOTONIC) + ANSWER_SECONDS * SECOND;
	struct timeval limit = { .tv_sec = ANSWER_SECONDS };

	if (fd < 0 || !process_has_socket(proc_fd, listener->inode))
		return -1;
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	if (!dial(fd, listener))
		return -1;
	while (!process_is_peer(proc_fd, fd)) {
		if (clock_now(CLOCK_MONOTONIC) > deadline)
			return -1;
		usleep(ACCEPT_INTERVAL_US);
	}
	return steal_fd(&fd);
}

static bool send_all(int fd, const void *bytes, size_t size)
{
	return send(fd, bytes, size, MSG_NOSIGNAL) == (ssize_t)size;
}

/* Reads until the answer has the text `end`. It has room for MAX_ANSWER_SIZE bytes. */
static bool ask(int fd, const char *request, const char *end, char *answer)
{
	size_t size = 0;

	*answer = '\0';
	if (fd < 0 || !send_all(fd, request, strlen(request)))
		return false;
	while (!strstr(answer, end)) {
		ssize_t more = recv(fd, answer + size, MAX_ANSWER_SIZE - 1 - size, 0);

		if (more <= 0)
			return false;
		size += (size_t)more;
		answer[size] = '\0';
	}
	return true;
}

bool inspector_find_target(const char *answer, char id[TARGET_ID_SIZE])
{
	const char *found = strstr(answer, ID_LABEL);

	if (!found || !strstr(answer, "\"type\": \"node\""))
		return false;
	g_strlcpy(id, found + strlen(ID_LABEL), TARGET_ID_SIZE);
	return strspn(id, "0123456789abcdef-") == TARGET_ID_SIZE - 1;
}

int inspector_connect(int proc_fd, const struct tcp_socket *listener)
{
	autoclose int fd = connect_to_process(proc_fd, listener);
	char answer[MAX_ANSWER_SIZE];
	char id[TARGET_ID_SIZE];

	if (!ask(fd, LIST_REQUEST, "webSocketDebuggerUrl", answer) ||
	    !inspector_find_target(answer, id))
		return -1;

	g_autofree char *request = g_strdup_printf(UPGRADE_REQUEST, id);

	close_fd(&fd);
	fd = connect_to_process(proc_fd, listener);
	if (!ask(fd, request, "\r\n\r\n", answer) || !g_str_has_prefix(answer, "HTTP/1.1 101"))
		return -1;
	return steal_fd(&fd);
}

bool inspector_evaluate(int fd, const char *script)
{
	json_object *expression = json_object_new_string(script);
	g_autofree char *request = g_strdup_printf(
		"{\"id\":1,\"method\":\"Runtime.evaluate\",\"params\":{\"includeCommandLineAPI\":true,\"silent\":true,\"disableBreaks\":true,\"expression\":%s}}",
		json_object_to_json_string(expression));
	size_t size = strlen(request);
	/* A mask of zeros leaves the text as it is. */
	uint8_t header[8] = { FINAL_TEXT_FRAME, MASKED_WITH_16_BIT_LENGTH, (uint8_t)(size >> 8),
			      (uint8_t)size };

	json_object_put(expression);
	return size <= UINT16_MAX && send_all(fd, header, sizeof(header)) &&
	       send_all(fd, request, size);
}
