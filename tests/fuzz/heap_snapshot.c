/* The input is a heap snapshot of V8's. */
#include "tests/fuzz/common/fuzz.h"
#include "user/profile/heap_profile.h"
#include "user/runtime/v8/inspector/survivors.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	g_autoptr(GString) text = g_string_new_len((const char *)bytes, (gssize)size);
	g_autoptr(GArray) survivors = g_array_new(FALSE, FALSE, sizeof(struct survivor));
	g_auto(heap_graph_t) graph;

	if (!heap_graph_parse(&graph, text->str, text->len))
		return 0;

	struct profile *profile = heap_profile_new(KIB);

	for (uint64_t i = 0; i < 8; i++) {
		struct survivor survivor = {
			.size = 24 + 8 * (i % 3), .sample = ANY_SAMPLE, .bytes = KIB, .objects = 1
		};

		g_array_append_val(survivors, survivor);
	}
	survivors_add_retainers(profile, &graph, survivors, size % 8);
	profile_free(profile);
	return 0;
}
