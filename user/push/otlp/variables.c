#include "user/push/otlp/variables.h"

#define DEFAULT_ENDPOINT "http://localhost:4318"
#define RESOURCE_VARIABLE "OTEL_RESOURCE_ATTRIBUTES"
#define MAX_TIMEOUT_MILLISECONDS 3600000

const char *otlp_variable(const char *name)
{
	const char *value = g_getenv(name);

	return value && *value ? value : NULL;
}

/* The variable for profiles comes before that for all signals. */
static const char *setting(const char *suffix)
{
	g_autofree char *own = g_strconcat("OTEL_EXPORTER_OTLP_PROFILES_", suffix, NULL);
	g_autofree char *common = g_strconcat("OTEL_EXPORTER_OTLP_", suffix, NULL);

	return otlp_variable(own) ?: otlp_variable(common);
}

/* The text may hold secrets, so the message has none of it. */
static bool parse_pairs(const char *variable, const char *text, GPtrArray **pairs, GError **error)
{
	g_auto(GStrv) items = g_strsplit(text ?: "", ",", -1);

	*pairs = g_ptr_array_new_with_free_func(g_free);
	for (char **item = items; *item; item++) {
		g_auto(GStrv) parts = g_strsplit(g_strstrip(*item), "=", 2);

		if (!**item)
			continue;

		g_autofree char *key = g_uri_unescape_string(g_strstrip(parts[0]), NULL);
		g_autofree char *value =
			parts[1] ? g_uri_unescape_string(g_strstrip(parts[1]), NULL) : NULL;

		if (!key || !*key || !value || !g_utf8_validate(key, -1, NULL) ||
		    !g_utf8_validate(value, -1, NULL))
			return fail(
				error,
				"item %td of %s is not KEY=VALUE in UTF-8; write a comma as %%2C, and %% as %%25",
				item - items + 1, variable);
		g_ptr_array_add(*pairs, g_steal_pointer(&key));
		g_ptr_array_add(*pairs, g_steal_pointer(&value));
	}
	return true;
}

static bool read_protocol(GError **error)
{
	const char *protocol = setting("PROTOCOL");

	return !protocol || !g_ascii_strcasecmp(protocol, "http/protobuf") ||
	       fail(error,
		    "jitprof cannot send OTLP as %s; set OTEL_EXPORTER_OTLP_PROFILES_PROTOCOL to http/protobuf, which is usually on port 4318",
		    protocol);
}

static bool read_compression(struct push_options *options, GError **error)
{
	const char *compression = setting("COMPRESSION") ?: "gzip";

	options->is_uncompressed = !g_ascii_strcasecmp(compression, "none");
	return options->is_uncompressed || !g_ascii_strcasecmp(compression, "gzip") ||
	       fail(error, "OTEL_EXPORTER_OTLP_COMPRESSION is '%s'; choose from gzip, none",
		    compression);
}

static bool read_timeout(struct push_target *target, GError **error)
{
	const char *timeout = setting("TIMEOUT");
	guint64 milliseconds = 0;

	if (timeout && !g_ascii_string_to_unsigned(timeout, 10, 0, G_MAXINT32, &milliseconds, NULL))
		return fail(error, "OTEL_EXPORTER_OTLP_TIMEOUT is '%s'; give whole milliseconds",
			    timeout);
	/* The specification has 0 stand for no limit. */
	if (timeout && (!milliseconds || milliseconds > MAX_TIMEOUT_MILLISECONDS))
		milliseconds = MAX_TIMEOUT_MILLISECONDS;
	target->connection.timeout = milliseconds * MILLISECOND;
	return true;
}

bool otlp_read_variables(struct push_options *options, GError **error)
{
	struct push_target *target = &options->target;
	const char *whole_url = otlp_variable(OTLP_PROFILES_ENDPOINT_VARIABLE);

	/* The protocol goes with the variables' address, and not with one that was typed. */
	if (!strcmp(target->url, URL_FROM_VARIABLES)) {
		if (!read_protocol(error))
			return false;
		target->url = whole_url ?: otlp_variable(OTLP_ENDPOINT_VARIABLE) ?: DEFAULT_ENDPOINT;
		target->is_whole_url = whole_url;
	}
	target->connection.ca_file = target->connection.ca_file ?: setting("CERTIFICATE");
	target->connection.certificate_file = setting("CLIENT_CERTIFICATE");
	target->connection.key_file = setting("CLIENT_KEY");
	return read_compression(options, error) && read_timeout(target, error) &&
	       parse_pairs("OTEL_EXPORTER_OTLP_HEADERS", setting("HEADERS"), &target->headers,
			   error) &&
	       parse_pairs(RESOURCE_VARIABLE, otlp_variable(RESOURCE_VARIABLE),
			   &options->attributes, error);
}

const char *otlp_default_service(const struct push_options *options)
{
	const char *service = NULL;

	for (guint i = 0; i < options->attributes->len; i += 2) {
		if (!strcmp(options->attributes->pdata[i], "service.name"))
			service = options->attributes->pdata[i + 1];
	}
	return otlp_variable("OTEL_SERVICE_NAME") ?: service;
}
