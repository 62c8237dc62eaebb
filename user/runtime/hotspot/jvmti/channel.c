#include "user/runtime/hotspot/jvmti/channel.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

bool channel_connect(struct channel *channel, const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	channel->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (channel->fd < 0 || !path || strlen(path) >= sizeof(address.sun_path))
		return false;
	memcpy(address.sun_path, path, strlen(path));
	return !connect(channel->fd, (struct sockaddr *)&address, sizeof(address));
}

bool channel_receive(struct channel *channel, void *bytes, size_t size, uint64_t max_wait)
{
	struct pollfd input = { .fd = channel->fd, .events = POLLIN };

	if (channel->is_closed || poll(&input, 1, (int)(max_wait / MILLISECOND)) <= 0)
		return false;
	channel->is_closed = recv(channel->fd, bytes, size, MSG_WAITALL) != (ssize_t)size;
	return !channel->is_closed;
}

bool channel_has_closed(const struct channel *channel)
{
	return channel->is_closed || poll(&(struct pollfd){ .fd = channel->fd }, 1, 0) > 0;
}

void channel_flush(struct channel *channel)
{
	for (size_t done = 0; done < channel->used && !channel->is_closed;) {
		ssize_t sent = send(channel->fd, channel->buffer + done, channel->used - done,
				    MSG_NOSIGNAL);

		if (sent > 0)
			done += (size_t)sent;
		else if (errno != EINTR)
			channel->is_closed = true;
	}
	channel->used = 0;
}

static void channel_write(struct channel *channel, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		size_t part = MIN(size - done, sizeof(channel->buffer) - channel->used);

		memcpy(channel->buffer + channel->used, (const char *)bytes + done, part);
		channel->used += part;
		done += part;
		if (channel->used == sizeof(channel->buffer))
			channel_flush(channel);
	}
}

void channel_send(struct channel *channel, enum message_type type, const void *body, size_t size)
{
	struct message_header header = { .size = (uint32_t)size, .type = type };

	channel_write(channel, &header, sizeof(header));
	channel_write(channel, body, size);
}

size_t name_size(const char *name)
{
	return (name ? strnlen(name, AGENT_MAX_NAME - 1) : 0) + 1;
}

char *put_name(char *out, const char *name)
{
	size_t length = name_size(name) - 1;

	memcpy(out, name ? name : "", length);
	out[length] = '\0';
	return out + length + 1;
}
