/* The input is what a JVM sends in place of the heap agent's messages, cut in two. */
#include "tests/fuzz/common/fuzz.h"
#include "tests/unit/runtime/heap_feed.h"
#include "user/runtime/hotspot/tracker/news.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct heap_feed feed = plain_heap_feed();
	struct agent_news news;

	agent_news_init(&news);
	if (agent_news_take(&news, &feed, bytes, size / 2))
		agent_news_take(&news, &feed, bytes + size / 2, size - size / 2);
	heap_finish(feed.profile);

	uint64_t followed = 0;

	for (uint32_t i = 0; i < heap_cohort_count(feed.profile->heap); i++) {
		const struct cohort *cohort = heap_cohort(feed.profile->heap, i);

		require(!cohort->dead_by ||
			cohort->dead_by >= MAX(cohort->born_from, cohort->alive_at));
		followed += cohort->count;
	}
	require(followed == feed.profile->sums.count);
	agent_news_clear(&news);
	profile_free(feed.profile);
	return 0;
}
