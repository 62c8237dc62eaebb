#include "user/process/tcp_sockets.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define WORD_DIGITS 8
#define FIELDS_BEFORE_INODE 5 /* after the state */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

static const char *const tables[] = { "net/tcp", "net/tcp6" };

/* The kernel prints an address as 32-bit words in its own byte order. */
static bool read_endpoint(const char **at, struct in6_addr *address, uint16_t *port)
{
	const char *text = *at + strspn(*at, " ");
	size_t digits = strspn(text, "0123456789ABCDEF");
	size_t words = digits / WORD_DIGITS;
	char *end;

	if (text[digits] != ':' || (digits != WORD_DIGITS && digits != 2 * sizeof(*address)))
		return false;
	*address = (struct in6_addr){ .s6_addr = { [10] = 0xff, 0xff } };
	for (size_t i = 0; i < words; i++) {
		char word[WORD_DIGITS + 1] = "";

		memcpy(word, text + i * WORD_DIGITS, WORD_DIGITS);
		address->s6_addr32[G_N_ELEMENTS(address->s6_addr32) - words + i] =
			(uint32_t)strtoul(word, NULL, 16);
	}
	*port = (uint16_t)strtoul(text + digits + 1, &end, 16);
	*at = end;
	return true;
}

bool tcp_parse_line(const char *line, struct tcp_socket *socket)
{
	const char *colon = strchr(line, ':');
	const char *at = colon ? colon + 1 : "";
	struct in6_addr remote;
	char *end;

	if (!read_endpoint(&at, &socket->address, &socket->port) ||
	    !read_endpoint(&at, &remote, &socket->remote_port))
		return false;
	socket->is_listening = strtoul(at, &end, 16) == TCP_LISTEN;
	for (int i = 0; i < FIELDS_BEFORE_INODE; i++) {
		end += strspn(end, " ");
		end += strcspn(end, " ");
	}
	socket->inode = strtoull(end, NULL, 10);
	return true;
}

static FILE *open_table(int proc_fd, size_t index)
{
	int fd = openat(proc_fd, tables[index], O_RDONLY | O_CLOEXEC);

	return fd < 0 ? NULL : fdopen(fd, "r");
}

static bool next_socket(FILE *table, struct tcp_socket *socket)
{
	char line[512];

	while (table && fgets(line, sizeof(line), table)) {
		if (tcp_parse_line(line, socket))
			return true;
	}
	return false;
}

struct tcp_socket *tcp_list_listening(int proc_fd, size_t *count)
{
	struct tcp_socket *sockets = NULL;
	struct tcp_socket socket;

	*count = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
		g_autoptr(FILE) table = open_table(proc_fd, i);

		/* They come first, and a busy host has very many others. */
		while (next_socket(table, &socket) && socket.is_listening) {
			sockets = g_renew(struct tcp_socket, sockets, *count + 1);
			sockets[(*count)++] = socket;
		}
	}
	return sockets;
}

bool process_has_socket(int proc_fd, uint64_t inode)
{
	int fd = openat(proc_fd, "fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	g_autoptr(DIR) directory = fd < 0 ? NULL : fdopendir(fd);
	char wanted[32];
	char link[sizeof(wanted)];
	int length = snprintf(wanted, sizeof(wanted), "socket:[%" PRIu64 "]", inode);

	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		if (readlinkat(fd, entry->d_name, link, sizeof(link)) == length &&
		    !memcmp(link, wanted, (size_t)length))
			return true;
	}
	return false;
}

static bool describe_end(int fd, bool is_remote, struct tcp_socket *end)
{
	union {
		struct sockaddr any;
		struct sockaddr_in four;
		struct sockaddr_in6 six;
	} name = { .six = { 0 } };
	socklen_t size = sizeof(name);

	if (is_remote ? getpeername(fd, &name.any, &size) : getsockname(fd, &name.any, &size))
		return false;
	end->port = ntohs(name.six.sin6_port);
	end->address = name.six.sin6_addr;
	if (name.any.sa_family == AF_INET)
		end->address = (struct in6_addr){ .s6_addr32 = { [2] = htonl(0xffff),
								 name.four.sin_addr.s_addr } };
	return true;
}

bool process_is_peer(int proc_fd, int socket_fd)
{
	struct tcp_socket ours;
	struct tcp_socket theirs;
	struct tcp_socket socket;

	if (!describe_end(socket_fd, false, &ours) || !describe_end(socket_fd, true, &theirs))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
		g_autoptr(FILE) table = open_table(proc_fd, i);

		while (next_socket(table, &socket)) {
			if (socket.inode && socket.port == theirs.port &&
			    socket.remote_port == ours.port &&
			    IN6_ARE_ADDR_EQUAL(&socket.address, &theirs.address))
				return process_has_socket(proc_fd, socket.inode);
		}
	}
	return false;
}
