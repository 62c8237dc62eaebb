#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "resolve/bridge/program/services.h"

#define RETRY_AFTER "Retry-After:"
#define LIBCURL_FUNCTIONS(X)                                                                       \
	X(easy_init)                                                                               \
	X(easy_setopt)                                                                             \
	X(easy_perform)                                                                            \
	X(easy_getinfo)                                                                            \
	X(easy_reset)                                                                              \
	X(easy_strerror)                                                                           \
	X(slist_append)                                                                            \
	X(slist_free_all)
#define POINTER(name) typeof(curl_##name) *(name);
#define LOAD(name) libcurl.name = load_function("libcurl.so.4", "curl_" #name);

static struct {
	LIBCURL_FUNCTIONS(POINTER)
} libcurl;

struct reply {
	char retry_after[64];
	char failure[CURL_ERROR_SIZE];
	char body[MAX_HTTP_BODY_SIZE];
	size_t body_size;
};

static size_t keep_start_of_body(char *bytes, size_t width, size_t count, void *context)
{
	struct reply *reply = context;
	size_t room = sizeof(reply->body) - reply->body_size;
	size_t size = width * count < room ? width * count : room;

	memcpy(reply->body + reply->body_size, bytes, size);
	reply->body_size += size;
	return width * count;
}

/* libcurl itself reads this header only from 7.66, which is newer than RHEL 8's. */
static size_t keep_retry_after(char *line, size_t width, size_t count, void *context)
{
	struct reply *reply = context;
	size_t name_size = strlen(RETRY_AFTER);

	if (width * count > name_size && !strncasecmp(line, RETRY_AFTER, name_size))
		snprintf(reply->retry_after, sizeof(reply->retry_after), "%.*s",
			 (int)(width * count - name_size), line + name_size);
	return width * count;
}

static struct curl_slist *read_headers(void)
{
	char *lines = read_field(NULL);
	struct curl_slist *headers = NULL;

	for (char *rest = lines; rest;)
		headers = libcurl.slist_append(headers, strsep(&rest, "\n"));
	free(lines);
	return headers;
}

static void perform(CURL *curl, long timeout)
{
	struct reply reply = { 0 };
	char status_text[24];
	long status = 0;

	libcurl.easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_start_of_body);
	libcurl.easy_setopt(curl, CURLOPT_WRITEDATA, &reply);
	libcurl.easy_setopt(curl, CURLOPT_HEADERFUNCTION, keep_retry_after);
	libcurl.easy_setopt(curl, CURLOPT_HEADERDATA, &reply);
	libcurl.easy_setopt(curl, CURLOPT_ERRORBUFFER, reply.failure);
	libcurl.easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	libcurl.easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, HTTP_SILENCE_SECONDS);
	libcurl.easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
	libcurl.easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, timeout ? 0L : HTTP_SILENCE_SECONDS);
	libcurl.easy_setopt(curl, CURLOPT_TIMEOUT_MS, timeout ?: HTTP_REQUEST_SECONDS * 1000);

	CURLcode result = libcurl.easy_perform(curl);

	libcurl.easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
	libcurl.easy_reset(curl);
	snprintf(status_text, sizeof(status_text), "%ld", status);
	write_text(status_text);
	write_text(reply.retry_after);
	write_field(reply.body, reply.body_size);
	write_text(*reply.failure ? reply.failure : libcurl.easy_strerror(result));
}

static void post(CURL *curl)
{
	char *url = read_field(NULL);
	char *ca_file = read_field(NULL);
	char *certificate_file = read_field(NULL);
	char *key_file = read_field(NULL);
	char *timeout = read_field(NULL);
	struct curl_slist *headers = read_headers();
	size_t size;
	char *body = read_field(&size);

	libcurl.easy_setopt(curl, CURLOPT_URL, url);
	libcurl.easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	libcurl.easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)size);
	libcurl.easy_setopt(curl, CURLOPT_POSTFIELDS, body);
	if (*ca_file)
		libcurl.easy_setopt(curl, CURLOPT_CAINFO, ca_file);
	if (*certificate_file)
		libcurl.easy_setopt(curl, CURLOPT_SSLCERT, certificate_file);
	if (*key_file)
		libcurl.easy_setopt(curl, CURLOPT_SSLKEY, key_file);
	perform(curl, strtol(timeout, NULL, 10));
	libcurl.slist_free_all(headers);
	free(url);
	free(ca_file);
	free(certificate_file);
	free(key_file);
	free(timeout);
	free(body);
}

/* One handle serves all, so that its connection is kept. */
void serve_posts(void)
{
	LIBCURL_FUNCTIONS(LOAD)

	CURL *curl = libcurl.easy_init();

	write_text(curl ? "" : "curl_easy_init failed");
	while (curl)
		post(curl);
}
