#include "user/push/http_message.h"

#include <time.h>

#include "resolve/bridge/protocol.h"

#define UNTIL_THE_END UINT64_MAX

struct reader {
	const char *next;
	const char *end;
};

struct head {
	long status;
	uint64_t body_size;
	uint64_t retry_after;
	bool is_chunked;
};

void http_reply_clear(struct http_reply *reply)
{
	g_string_free(reply->body, TRUE);
	g_free(reply->failure);
}

uint64_t parse_retry_after(const char *value)
{
	struct tm date = { 0 };
	int64_t seconds = strptime(value, " %a, %d %b %Y %H:%M:%S GMT", &date)
				  ? timegm(&date) - time(NULL)
				  : g_ascii_strtoll(value, NULL, 10);

	return (uint64_t)CLAMP(seconds, 0, (int64_t)(MAX_RETRY_AFTER / SECOND)) * SECOND;
}

/* Returns NULL if the line has not ended yet. */
static char *take_line(struct reader *reader)
{
	const char *start = reader->next;
	const char *end = memchr(start, '\n', (size_t)(reader->end - start));

	if (!end)
		return NULL;
	reader->next = end + 1;
	return g_strchomp(g_strndup(start, (size_t)(end - start)));
}

static const char *value_of(const char *line, const char *name)
{
	size_t size = strlen(name);

	return !g_ascii_strncasecmp(line, name, size) && line[size] == ':' ? line + size + 1 : NULL;
}

static void note_header(struct head *head, const char *line)
{
	const char *length = value_of(line, "Content-Length");
	const char *encoding = value_of(line, "Transfer-Encoding");
	const char *retry_after = value_of(line, "Retry-After");

	if (length)
		head->body_size = g_ascii_strtoull(length, NULL, 10);
	if (encoding)
		head->is_chunked = strcasestr(encoding, "chunked");
	if (retry_after)
		head->retry_after = parse_retry_after(retry_after);
}

/* Returns false if more is needed. */
static bool take_head(struct reader *reader, struct head *head)
{
	g_autofree char *first = take_line(reader);

	*head = (struct head){ .body_size = UNTIL_THE_END };
	if (!first)
		return false;
	if (!g_str_has_prefix(first, "HTTP/1.") || strlen(first) < strlen("HTTP/1.1 200"))
		return true;

	gint64 status = g_ascii_strtoll(first + strlen("HTTP/1.1"), NULL, 10);

	head->status = status >= 100 && status <= 999 ? status : 0;
	for (;;) {
		g_autofree char *line = take_line(reader);

		if (!line || !*line)
			return line;
		note_header(head, line);
	}
}

/* Returns true if all of them were there. */
static bool take_bytes(struct reader *reader, uint64_t size, GString *body)
{
	size_t present = MIN(size, (size_t)(reader->end - reader->next));

	g_string_append_len(body, reader->next,
			    (gssize)MIN(present, MAX_HTTP_BODY_SIZE - body->len));
	reader->next += present;
	return present == size;
}

static bool take_chunks(struct reader *reader, GString *body)
{
	for (;;) {
		g_autofree char *line = take_line(reader);
		uint64_t size = line ? g_ascii_strtoull(line, NULL, 16) : 0;

		if (!size)
			return line;
		if (!take_bytes(reader, size, body))
			return false;

		g_autofree char *end_of_chunk = take_line(reader);

		if (!end_of_chunk)
			return false;
	}
}

bool http_reply_parse(struct http_reply *reply, const char *bytes, size_t size)
{
	struct reader reader = { .next = bytes, .end = bytes + size };
	struct head head;

	/* Interim replies, such as 100 Continue, come before the real one. */
	do {
		if (!take_head(&reader, &head))
			return false;
	} while (head.status / 100 == 1);
	reply->status = head.status;
	reply->retry_after = head.retry_after;
	if (!head.status || head.status == 204 || head.status == 304)
		return true;
	return head.is_chunked ? take_chunks(&reader, reply->body)
			       : take_bytes(&reader, head.body_size, reply->body);
}
