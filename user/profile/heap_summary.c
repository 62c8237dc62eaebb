#include "user/profile/heap_summary.h"

#include <inttypes.h>

#include "user/profile/weights.h"

bool heap_has_full_collection(const struct heap *heap)
{
	for (uint32_t i = 0; i < heap->processes->len; i++) {
		g_autoptr(GArray) full = heap_full_collections(heap_process(heap, i));

		if (full->len)
			return true;
	}
	return false;
}

char *age_text(uint64_t nanoseconds)
{
	double seconds = (double)nanoseconds / SECOND;

	if (seconds < 0.9995)
		return g_strdup_printf("%.*f ms", seconds < 0.01, 1000 * seconds);
	return g_strdup_printf("%.*f s", seconds < 100, seconds);
}

static void append_size(GString *text, const char *before, uint64_t bytes, const char *after)
{
	g_autofree char *size = size_text(bytes);

	g_string_append_printf(text, "%s%s%s", before, size, after);
}

char *heap_summary(const struct profile *profile)
{
	const struct heap *heap = profile->heap;
	GString *text = g_string_new(NULL);
	uint64_t by_fate[FATE_UNKNOWN + 1] = { 0 };
	uint64_t live_objects = 0;
	uint64_t collections = 0;

	for (uint32_t i = 0; i < heap_cohort_count(heap); i++) {
		const struct cohort *cohort = heap_cohort(heap, i);

		by_fate[cohort_fate(cohort)] += cohort->bytes;
		live_objects += cohort_fate(cohort) == FATE_ALIVE ? cohort->objects : 0;
	}
	for (uint32_t i = 0; i < heap->processes->len; i++)
		collections += heap_process(heap, i)->collections->len;
	if (!heap_has_full_collection(heap) && !by_fate[FATE_ALIVE]) {
		g_string_printf(
			text,
			"There was no %scollection in the recording, so nothing can be told of what is alive",
			collections ? "full " : "");
		append_size(text, ". About ", profile->sums.value, " was allocated.");
		return g_string_free(text, FALSE);
	}
	append_size(text, "Alive: about ", by_fate[FATE_ALIVE], "");
	g_string_append_printf(text, " in %" PRIu64 " objects", live_objects);
	append_size(text, ", of ", profile->sums.value, " allocated in the recording.");
	if (by_fate[FATE_UNKNOWN])
		append_size(text, " Not known: ", by_fate[FATE_UNKNOWN],
			    " that no full collection has seen.");
	return g_string_free(text, FALSE);
}

char *retainers_summary(const struct profile *profile)
{
	const struct heap *heap = profile->heap;
	uint64_t longest = 0;
	uint32_t searched = 0;

	for (uint32_t i = 0; i < heap->processes->len; i++) {
		searched += heap_process(heap, i)->has_retainers;
		longest = MAX(longest, heap_process(heap, i)->pause);
	}
	if (!searched)
		return g_strdup("The recording has no retainers; --retainers finds them.");

	g_autofree char *pause = age_text(longest);
	GString *text = g_string_new(NULL);

	g_string_printf(text, "Finding the retainers paused %s for %s%s.",
			searched > 1 ? "each process" : "the process", searched > 1 ? "up to " : "",
			pause);
	if (searched < heap->processes->len)
		g_string_append_printf(text, " They were found in %u of %u processes.", searched,
				       heap->processes->len);
	if (!intern_table_count(&heap->retainers))
		g_string_append(text, " There were none.");
	else if (heap->has_wider_retainers)
		g_string_append(
			text,
			" They include objects that the filters left out, since a path has no time of birth, and may have no stack.");
	return g_string_free(text, FALSE);
}
