/* A request from a damaged spool, and a server's answer. */
#include "user/push/otlp/otlp.h"

#include "tests/fuzz/common/views.h"

static void ignore_piece(const char *query G_GNUC_UNUSED, const GString *body G_GNUC_UNUSED,
			 void *context G_GNUC_UNUSED)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	g_autoptr(GString) answer = g_string_new_len((const char *)bytes, (gssize)size);
	g_autofree char *remark = NULL;
	g_autofree char *reason = NULL;

	otlp_protocol.split("", bytes, size, ignore_piece, NULL);
	otlp_protocol.judge(200, answer, &remark);
	otlp_protocol.judge(400, answer, &reason);
	return 0;
}
