#include "user/runtime/v8/inspector/channel.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

#define INTERRUPTION_CHECK_MS 100

void channel_init(struct channel *channel, int fd, const char *secret)
{
	*channel = (struct channel){ .fd = fd,
				     .secret = g_strdup(secret),
				     .input = g_string_new(NULL) };
}

void channel_hang_up(const struct channel *channel)
{
	shutdown(channel->fd, SHUT_RDWR);
}

void channel_clear(struct channel *channel)
{
	close_fd(&channel->fd);
	g_free(channel->secret);
	g_string_free(channel->input, TRUE);
}

void channel_send(const struct channel *channel, const char *command)
{
	g_autofree char *line = g_strdup_printf("%s %s\n", channel->secret, command);

	send(channel->fd, line, strlen(line), MSG_NOSIGNAL | MSG_DONTWAIT);
}

static bool is_interrupted(void)
{
	sigset_t pending;

	return !sigpending(&pending) &&
	       (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM));
}

static enum reception take_line(struct channel *channel, char *end, struct message *message)
{
	*end = '\0';

	bool is_valid = message_parse(channel->input->str, message);

	g_string_erase(channel->input, 0, end + 1 - channel->input->str);
	channel->searched = 0;
	return is_valid ? RECEIVED_MESSAGE : RECEIVED_NONSENSE;
}

enum reception channel_receive(struct channel *channel, uint64_t deadline, struct message *message)
{
	GString *input = channel->input;
	char some[64 * KIB];

	for (;;) {
		char *end = memchr(input->str + channel->searched, '\n',
				   input->len - channel->searched);

		if (end)
			return take_line(channel, end, message);
		channel->searched = input->len;
		if (input->len > MAX_MESSAGE_SIZE)
			return RECEIVED_NONSENSE;

		ssize_t size = recv(channel->fd, some, sizeof(some), MSG_DONTWAIT);

		if (size > 0)
			g_string_append_len(input, some, size);
		else if (!size || errno != EAGAIN)
			return RECEIVED_END;
		else if (clock_now(CLOCK_MONOTONIC) >= deadline || is_interrupted())
			return RECEIVED_NOTHING;
		else
			poll(&(struct pollfd){ .fd = channel->fd, .events = POLLIN }, 1,
			     INTERRUPTION_CHECK_MS);
	}
}
