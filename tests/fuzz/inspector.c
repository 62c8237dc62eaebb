/* The input is each of the short texts that come from a Node under -e heap. */
#include "tests/fuzz/common/fuzz.h"
#include "user/runtime/v8/inspector/messages.h"
#include "user/runtime/v8/inspector/port_client.h"
#include "user/runtime/v8/inspector/running.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	g_autofree char *text = g_strndup((const char *)bytes, size);
	g_auto(message_t) message;
	struct tcp_socket socket;
	char id[TARGET_ID_SIZE];

	inspector_options_parse((const char *)bytes, size);
	message_parse(text ?: "", &message);
	inspector_find_target(text ?: "", id);
	tcp_parse_line(text ?: "", &socket);
	return 0;
}
