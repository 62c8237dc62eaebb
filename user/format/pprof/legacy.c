/* Recognises the formats that pprof had before its protocol buffer. */
#include "user/format/pprof/parts.h"

#define MAX_HEADING_SIZE 256

/* gperftools starts a CPU profile with the words 0 and 3, of either size and byte order. */
static bool is_cpu_profile(const uint8_t *bytes, size_t size)
{
	for (size_t word = 4; word <= 8 && size >= 5 * word; word *= 2) {
		uint8_t little[16] = { 0 };
		uint8_t big[16] = { 0 };

		little[word] = big[2 * word - 1] = 3;
		if (!memcmp(bytes, little, 2 * word) || !memcmp(bytes, big, 2 * word))
			return true;
	}
	return false;
}

bool pprof_check_not_legacy(const uint8_t *bytes, size_t size, GError **error)
{
	g_autofree char *heading = g_strndup((const char *)bytes, MIN(size, MAX_HEADING_SIZE));

	if (is_cpu_profile(bytes, size) ||
	    g_regex_match_simple("^(\\xef\\xbb\\xbf)?\\s*(heap profile: *\\d+:|"
				 "[^\\s;]+ profile: total \\d+[\\r\\n]|"
				 "--- (heapz|contentionz|threadz|mutex:|contention:|Thread ))",
				 heading ? heading : "", G_REGEX_RAW, 0))
		return fail(
			error,
			"it is in a legacy pprof format; convert it with go tool pprof -proto PROGRAM FILE");
	return true;
}
