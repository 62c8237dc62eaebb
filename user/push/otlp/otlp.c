#include "user/push/otlp/otlp.h"

#include <inttypes.h>

#include "otlp.pb-c.h"
#include "user/push/otlp/encoder.h"
#include "user/push/otlp/halves.h"

/* A server can also accept everything, and use this to send a warning. */
static enum push_verdict judge_success(const GString *answer, char **message)
{
	Otlp__Response *response =
		otlp__response__unpack(NULL, answer->len, (const uint8_t *)answer->str);
	const Otlp__PartialSuccess *partial = response ? response->partial_success : NULL;
	bool has_rejected = partial && partial->rejected_profiles;

	if (has_rejected)
		*message = g_strdup_printf("it rejected %" PRId64 " of a request's profiles: %s",
					   partial->rejected_profiles, partial->error_message);
	else if (partial && *partial->error_message)
		*message = g_strdup(partial->error_message);
	otlp__response__free_unpacked(response, NULL);
	return has_rejected ? PUSH_PARTLY_ACCEPTED : PUSH_ACCEPTED;
}

/* The specification forbids sending a request again after any other status. */
static enum push_verdict judge(long status, const GString *answer, char **message)
{
	if (status / 100 == 2)
		return judge_success(answer, message);

	Otlp__Status *refusal =
		otlp__status__unpack(NULL, answer->len, (const uint8_t *)answer->str);

	if (refusal && *refusal->message)
		*message = g_strdup(refusal->message);
	else if (status == 404)
		*message = g_strdup(
			"it takes no profiles there; a Collector needs a profiles pipeline, and --feature-gates=service.profilesSupport");
	otlp__status__free_unpacked(refusal, NULL);
	if (status == 429 || (status >= 502 && status <= 504))
		return PUSH_BUSY;
	return status == 413 ? PUSH_TOO_LARGE : PUSH_REJECTED;
}

const struct push_protocol otlp_protocol = {
	.name = "otlp",
	.option = "--otlp",
	.path = "/v1development/profiles",
	.content_type = "application/x-protobuf",
	.example_url = "http://collector:4318",
	.declares_gzip = true,
	.encode = otlp_encode,
	.judge = judge,
	.split = otlp_split,
};
