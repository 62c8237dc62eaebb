#include "user/push/http_message.h"

#include <inttypes.h>

#include "tests/unit/unit.h"

/* Gives the status, the seconds of Retry-After and the body, and "..." if more is awaited. */
static const char *parsed(const char *text)
{
	g_auto(http_reply_t) reply = { .body = g_string_new(NULL) };
	bool is_whole = http_reply_parse(&reply, text, strlen(text));
	g_autofree char *result =
		g_strdup_printf("%ld %" PRIu64 " %s%s", reply.status, reply.retry_after / SECOND,
				reply.body->str, is_whole ? "" : "...");

	return kept(result);
}

TEST(a_body_ends_by_its_length_its_last_chunk_or_the_connection)
{
	ck_assert_str_eq(parsed("HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nokay"), "200 0 ok");
	ck_assert_str_eq(parsed("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nok"), "200 0 ok...");
	ck_assert_str_eq(parsed("HTTP/1.1 422 \r\nTransfer-Encoding: Chunked\r\n\r\n"
				"A;x=y\r\n0123456789\r\n2\r\nab\r\n0\r\n\r\n"),
			 "422 0 0123456789ab");
	ck_assert_str_eq(parsed("HTTP/1.1 200\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n"),
			 "200 0 ab...");
	ck_assert_str_eq(parsed("HTTP/1.0 500 No\n\nbroken"), "500 0 broken...");
	ck_assert_str_eq(parsed("HTTP/1.1 204 No Content\r\n\r\n"), "204 0 ");
}

TEST(only_the_start_of_a_long_body_is_kept)
{
	g_autofree char *text = g_strdup_printf("HTTP/1.1 400 Bad\r\n\r\n%0100000d", 0);

	ck_assert_uint_eq(strlen(parsed(text)), strlen("400 0 ...") + 64 * KIB);
}

TEST(there_is_no_status_before_the_headers_of_the_final_reply_end)
{
	ck_assert_str_eq(parsed("HTTP/1.1 200 OK\r\nServer: a\r\n"), "0 0 ...");
	ck_assert_str_eq(parsed("HTTP/1.1 100 Continue\r\n\r\n"), "0 0 ...");
	ck_assert_str_eq(parsed("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 413 Large\r\n\r\n"),
			 "413 0 ...");
	ck_assert_str_eq(parsed("SSH-2.0-OpenSSH_9.2\r\n"), "0 0 ");
}

TEST(retry_after_is_seconds_or_a_date_and_is_bounded)
{
	ck_assert_str_eq(parsed("HTTP/1.1 429 Slow\r\nRetry-After: 7\r\n\r\n"), "429 7 ...");
	ck_assert_uint_eq(parse_retry_after(" 99999999999999999999999\r\n"), MAX_RETRY_AFTER);
	ck_assert_uint_eq(parse_retry_after(" Fri, 31 Dec 2999 23:59:59 GMT"), MAX_RETRY_AFTER);
	ck_assert_uint_eq(parse_retry_after("Sun, 06 Nov 1994 08:49:37 GMT"), 0);
	ck_assert_uint_eq(parse_retry_after("-1"), 0);
	ck_assert_uint_eq(parse_retry_after("soon"), 0);
}
