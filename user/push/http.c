#include "user/push/http.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "user/push/curl_loader.h"

#define MAX_SECRET_SIZE (16 * KIB)
#define MAX_REASON_SIZE 1024
#define SILENCE_SECONDS 10L
#define REQUEST_SECONDS 60L

struct push_client {
	struct push_target target;
	CURL *curl;
	char *url; /* up to the query */
	char *authorization;
	bool is_encrypted;
};

static bool fits_in_header(const char *text)
{
	for (const char *next = text; *next; next++) {
		if (g_ascii_iscntrl(*next))
			return false;
	}
	return *text;
}

static bool set_secret(struct push_client *client, bool is_token, char *secret, const char *source,
		       GError **error)
{
	secret = g_strstrip(
		secret + (g_str_has_prefix(secret, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0));
	if (!fits_in_header(secret) || (!is_token && !strchr(secret, ':')))
		return fail(error, "%s must hold one line: %s", source,
			    is_token ? "the token" : "USER:PASSWORD");

	g_autofree char *encoded = g_base64_encode((const guchar *)secret, strlen(secret));

	g_free(client->authorization);
	client->authorization = is_token ? g_strconcat("Authorization: Bearer ", secret, NULL)
					 : g_strconcat("Authorization: Basic ", encoded, NULL);
	return true;
}

static bool read_secret_file(struct push_client *client, GError **error)
{
	const char *token_file = client->target.token_file;
	const char *path = token_file ? token_file : client->target.basic_auth_file;
	char secret[MAX_SECRET_SIZE + 1] = "";

	if (!path)
		return true;

	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : read(fd, secret, MAX_SECRET_SIZE);

	if (size < 0)
		return fail(error, "cannot read %s: %s", path, g_strerror(errno));
	if (size == MAX_SECRET_SIZE || strlen(secret) != (size_t)size)
		return fail(error, "%s is over 16 KiB long, or is not UTF-8 text", path);
	return set_secret(client, token_file, secret, path, error);
}

static bool take_credentials(struct push_client *client, GError **error)
{
	g_autofree char *token = g_strdup(g_getenv(TOKEN_VARIABLE));
	g_autofree char *basic = g_strdup(g_getenv(BASIC_AUTH_VARIABLE));

	g_unsetenv(TOKEN_VARIABLE);
	g_unsetenv(BASIC_AUTH_VARIABLE);
	if (client->target.token_file || client->target.basic_auth_file)
		return read_secret_file(client, error);
	if (token && *token)
		return set_secret(client, true, token, TOKEN_VARIABLE, error);
	return !basic || !*basic || set_secret(client, false, basic, BASIC_AUTH_VARIABLE, error);
}

static bool take_url(struct push_client *client, const char *url, GError **error)
{
	const struct push_protocol *protocol = client->target.protocol;
	g_autoptr(GUri) parts = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
	const char *scheme = parts ? g_uri_get_scheme(parts) : "";

	client->is_encrypted = !strcmp(scheme, "https");
	if (parts && g_uri_get_userinfo(parts))
		return fail(
			error,
			"every user can see a password in a URL; use --basic-auth-file or " BASIC_AUTH_VARIABLE);
	if ((!client->is_encrypted && strcmp(scheme, "http") != 0) || !g_uri_get_host(parts) ||
	    !*g_uri_get_host(parts) || strpbrk(url, "?# ") || !fits_in_header(url))
		return fail(error, "--push takes a server's address, such as %s",
			    protocol->example_url);

	g_autoptr(GString) base = g_string_new(url);

	while (g_str_has_suffix(base->str, "/"))
		g_string_truncate(base, base->len - 1);
	if (!*g_uri_get_path(parts) || !g_str_has_suffix(base->str, protocol->path))
		g_string_append(base, protocol->path);
	client->url = g_strdup(base->str);
	return true;
}

static bool check_target(const struct push_target *target, GError **error)
{
	if (target->token_file && target->basic_auth_file)
		return fail(error, "give --token-file or --basic-auth-file, but not both");
	if (target->tenant && !fits_in_header(target->tenant))
		return fail(error, "a tenant is one line of text");
	if (target->ca_file && access(target->ca_file, R_OK))
		return fail(error, "cannot read %s: %s", target->ca_file, g_strerror(errno));
	return true;
}

struct push_client *push_client_new(const struct push_target *target, GError **error)
{
	if (!libcurl_load(error))
		return NULL;

	struct push_client *client = g_new0(struct push_client, 1);

	client->target = *target;
	client->curl = libcurl.easy_init();
	if (!check_target(target, error) || !take_url(client, target->url, error) ||
	    !take_credentials(client, error))
		g_clear_pointer(&client, push_client_free);
	return client;
}

void push_client_free(struct push_client *client)
{
	libcurl.easy_cleanup(client->curl);
	g_free(client->url);
	g_free(client->authorization);
	g_free(client);
}

bool push_client_is_exposed(const struct push_client *client)
{
	return client->authorization && !client->is_encrypted;
}

static size_t keep_start_of_answer(char *bytes, size_t width, size_t count, void *context)
{
	GString *answer = context;

	g_string_append_len(answer, bytes,
			    (gssize)MIN(width * count, MAX_REASON_SIZE - answer->len));
	return width * count;
}

static int is_overdue(void *deadline, curl_off_t to_receive G_GNUC_UNUSED,
		      curl_off_t received G_GNUC_UNUSED, curl_off_t to_send G_GNUC_UNUSED,
		      curl_off_t sent G_GNUC_UNUSED)
{
	return clock_now(CLOCK_MONOTONIC) > *(const _Atomic uint64_t *)deadline;
}

static struct curl_slist *headers_of(const struct push_client *client)
{
	g_autofree char *tenant = g_strconcat("X-Scope-OrgID: ", client->target.tenant, NULL);
	g_autofree char *type =
		g_strconcat("Content-Type: ", client->target.protocol->content_type, NULL);
	struct curl_slist *headers = libcurl.slist_append(NULL, type);

	if (client->target.tenant)
		headers = libcurl.slist_append(headers, tenant);
	return client->authorization ? libcurl.slist_append(headers, client->authorization)
				     : headers;
}

/* libcurl turns a date into seconds, which are negative for one that has passed. */
static uint64_t retry_after(CURL *curl)
{
	curl_off_t seconds = 0;

	libcurl.easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
	return (uint64_t)CLAMP(seconds, 0, (curl_off_t)(MAX_RETRY_AFTER / SECOND)) * SECOND;
}

struct push_answer push_client_send(struct push_client *client, const char *query, const void *body,
				    size_t size, const _Atomic uint64_t *deadline)
{
	g_autofree char *url = g_strconcat(client->url, *query ? "?" : "", query, NULL);
	g_autoptr(GString) answer = g_string_new(NULL);
	struct curl_slist *headers = headers_of(client);
	char failure[CURL_ERROR_SIZE] = "";
	CURL *curl = client->curl;
	long status = 0;

	libcurl.easy_setopt(curl, CURLOPT_URL, url);
	libcurl.easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	libcurl.easy_setopt(curl, CURLOPT_USERAGENT, "jitprof/" JITPROF_VERSION);
	libcurl.easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)size);
	libcurl.easy_setopt(curl, CURLOPT_POSTFIELDS, body);
	libcurl.easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_start_of_answer);
	libcurl.easy_setopt(curl, CURLOPT_WRITEDATA, answer);
	libcurl.easy_setopt(curl, CURLOPT_ERRORBUFFER, failure);
	libcurl.easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_overdue);
	libcurl.easy_setopt(curl, CURLOPT_XFERINFODATA, deadline);
	libcurl.easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
	libcurl.easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	libcurl.easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, SILENCE_SECONDS);
	libcurl.easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
	libcurl.easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, SILENCE_SECONDS);
	libcurl.easy_setopt(curl, CURLOPT_TIMEOUT, REQUEST_SECONDS);
	if (client->target.ca_file)
		libcurl.easy_setopt(curl, CURLOPT_CAINFO, client->target.ca_file);

	CURLcode result = libcurl.easy_perform(curl);

	libcurl.easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);

	struct push_answer outcome = {
		.verdict = status ? client->target.protocol->judge(status, answer->str) : PUSH_BUSY
	};

	if (outcome.verdict != PUSH_ACCEPTED) {
		outcome.retry_after = retry_after(curl);
		outcome.reason =
			status ? g_strdup_printf("status %ld: %s", status, g_strstrip(answer->str))
			       : g_strdup(*failure ? failure : libcurl.easy_strerror(result));
	}
	libcurl.easy_reset(curl);
	libcurl.slist_free_all(headers);
	/* The secret may have been rotated. */
	if (status == 401 || status == 403)
		read_secret_file(client, NULL);
	return outcome;
}
