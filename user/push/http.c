#include "user/push/http.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "user/push/gzip.h"
#include "user/push/transport.h"

#define MAX_SECRET_SIZE (16 * KIB)
#define MAX_REASON_SIZE 1024

struct push_client {
	struct push_target target;
	struct transport *transport;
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
		return fail(error, "%s takes a server's address, such as %s", protocol->option,
			    protocol->example_url);

	g_autoptr(GString) base = g_string_new(url);

	while (g_str_has_suffix(base->str, "/"))
		g_string_truncate(base, base->len - 1);
	if (!*g_uri_get_path(parts) || !g_str_has_suffix(base->str, protocol->path))
		g_string_append(base, protocol->path);
	client->url = g_strdup(client->target.is_whole_url ? url : base->str);
	return true;
}

static bool check_headers(const GPtrArray *headers, GError **error)
{
	for (guint i = 0; headers && i < headers->len; i += 2) {
		const char *name = headers->pdata[i];

		if (name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.")] ||
		    !fits_in_header(headers->pdata[i + 1]))
			return fail(error,
				    "header %u needs a plain name, and one line as its value",
				    i / 2 + 1);
	}
	return true;
}

static bool is_readable(const char *path, GError **error)
{
	return !path || !access(path, R_OK) ||
	       fail(error, "cannot read %s: %s", path, g_strerror(errno));
}

static bool check_target(const struct push_target *target, GError **error)
{
	if (target->token_file && target->basic_auth_file)
		return fail(error, "give --token-file or --basic-auth-file, but not both");
	if (target->tenant && !fits_in_header(target->tenant))
		return fail(error, "a tenant is one line of text");
	return check_headers(target->headers, error) &&
	       is_readable(target->connection.ca_file, error) &&
	       is_readable(target->connection.certificate_file, error) &&
	       is_readable(target->connection.key_file, error);
}

struct push_client *push_client_new(const struct push_target *target, GError **error)
{
	struct push_client *client = g_new0(struct push_client, 1);

	client->target = *target;
	if (!check_target(target, error) || !take_url(client, target->url, error) ||
	    !take_credentials(client, error) ||
	    !(client->transport = transport_new(client->is_encrypted, error)))
		g_clear_pointer(&client, push_client_free);
	return client;
}

void push_client_free(struct push_client *client)
{
	g_clear_pointer(&client->transport, transport_free);
	g_free(client->url);
	g_free(client->authorization);
	g_free(client);
}

static bool has_header(char *const *lines, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++) {
		if (!g_ascii_strncasecmp(lines[i], name, strlen(name)) &&
		    lines[i][strlen(name)] == ':')
			return true;
	}
	return false;
}

/* Those of the options come before those of a variable. */
static char **headers_of(const struct push_client *client, bool is_compressed)
{
	const struct push_target *target = &client->target;
	GPtrArray *headers = g_ptr_array_new();

	g_ptr_array_add(headers, g_strdup("User-Agent: jitprof/" JITPROF_VERSION));
	g_ptr_array_add(headers,
			g_strconcat("Content-Type: ", target->protocol->content_type, NULL));
	if (is_compressed && target->protocol->declares_gzip)
		g_ptr_array_add(headers, g_strdup("Content-Encoding: gzip"));
	if (target->tenant)
		g_ptr_array_add(headers, g_strconcat("X-Scope-OrgID: ", target->tenant, NULL));
	if (client->authorization)
		g_ptr_array_add(headers, g_strdup(client->authorization));
	for (guint i = 0; target->headers && i < target->headers->len; i += 2) {
		const char *name = target->headers->pdata[i];

		if (!has_header((char **)headers->pdata, headers->len, name))
			g_ptr_array_add(headers, g_strconcat(name, ": ",
							     target->headers->pdata[i + 1], NULL));
	}
	g_ptr_array_add(headers, NULL);
	return (char **)g_ptr_array_free(headers, FALSE);
}

bool push_client_is_exposed(const struct push_client *client)
{
	g_auto(GStrv) headers = headers_of(client, false);

	return !client->is_encrypted &&
	       has_header(headers, g_strv_length(headers), "Authorization");
}

static bool has_new_secret(struct push_client *client)
{
	g_autofree char *old = g_strdup(client->authorization);

	read_secret_file(client, NULL);
	return g_strcmp0(old, client->authorization);
}

static struct push_answer judge(struct push_client *client, const struct http_reply *reply)
{
	g_autofree char *message = NULL;
	struct push_answer answer = { .verdict = client->target.protocol->judge(
					      reply->status, reply->body, &message) };
	g_autofree char *start = g_strndup(message ?: reply->body->str, MAX_REASON_SIZE);

	if (reply->status / 100 == 2) {
		answer.reason = message ? g_steal_pointer(&start) : NULL;
		return answer;
	}
	answer.retry_after = reply->retry_after;
	answer.reason = g_strdup_printf("status %ld: %s", reply->status, g_strstrip(start));
	/* With a secret that has been rotated, it is another request. */
	if ((reply->status == 401 || reply->status == 403) && has_new_secret(client))
		answer.verdict = PUSH_BUSY;
	return answer;
}

struct push_answer push_client_send(struct push_client *client, const char *query, const void *body,
				    size_t size, const _Atomic uint64_t *deadline)
{
	g_autofree char *url = g_strconcat(client->url, *query ? "?" : "", query, NULL);
	g_auto(GStrv) headers = headers_of(client, is_gzip(body, size));
	struct http_request request = { .connection = &client->target.connection,
					.url = url,
					.headers = headers,
					.body = body,
					.size = size,
					.deadline = deadline };
	g_auto(http_reply_t) reply = transport_post(client->transport, &request);

	if (reply.status)
		return judge(client, &reply);
	return (struct push_answer){ .verdict = PUSH_BUSY, .reason = g_strdup(reply.failure) };
}
