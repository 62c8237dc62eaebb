#include "resolve/bridge/protocol.h"
#include "tests/fuzz/common/fuzz.h"
#include "user/push/http_message.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	g_auto(http_reply_t) half = { .body = g_string_new(NULL) };
	g_auto(http_reply_t) whole = { .body = g_string_new(NULL) };
	bool is_half_enough = http_reply_parse(&half, (const char *)bytes, size / 2);

	http_reply_parse(&whole, (const char *)bytes, size);
	require(!whole.status || (whole.status >= 200 && whole.status <= 999));
	require(whole.body->len <= MAX_HTTP_BODY_SIZE && whole.retry_after <= MAX_RETRY_AFTER);
	require(!is_half_enough ||
		(half.status == whole.status && g_string_equal(half.body, whole.body)));
	return 0;
}
