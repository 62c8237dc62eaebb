#include "tests/unit/format/pprof_message.h"
#include "tests/unit/profile/heaps.h"
#include "user/format/heap/lifetimes.h"
#include "user/format/heap/retainers.h"
#include "user/format/input_file.h"
#include "user/format/pprof/pprof.h"
#include "user/format/text/text.h"
#include "user/profile/heap_values.h"
#include "user/profile/narrowing.h"
#include "user/profile/retainers.h"

static const char *view(render_function *render, const struct profile *profile)
{
	return rendered(render, profile, (struct render_options){ 0 });
}

/* Frees the message. */
static bool load(Pprof__Profile *message, struct profile **profile, GError **error)
{
	g_autofree uint8_t *bytes = g_malloc(pprof__profile__get_packed_size(message));
	size_t size = pprof__profile__pack(message, bytes);

	pprof__profile__free_unpacked(message, NULL);
	return input_parse(bytes, size, profile, error);
}

TEST(lifetimes_put_the_site_that_grows_first)
{
	g_autoptr(profile_t) profile = leaking_profile(COLLECTION_FULL);
	g_auto(GStrv) lines = g_strsplit(view(lifetimes_view, profile), "\n", -1);

	ck_assert_str_eq(
		lines[0],
		"Alive: about 220.0 KiB in 880 objects, of 2.5 MiB allocated in the recording. Not known: 10.0 KiB that no full collection has seen.");
	ck_assert_str_eq(
		lines[3],
		" 100.0 KiB   +50.0 KiB  100.0 KiB   0.0%  -                 -                 -           Entry in leak");
	assert_contains(lines[4], " from main");
	assert_contains(lines[5], "50.0%  4.8 s to 5.2 s    5.0 s to 5.5 s    5.0 s ");
	assert_contains(lines[6], "90.0%  750 ms to 1.2 s");
	assert_contains(lines[7], "100.0%  under 250 ms");
}

TEST(with_one_collection_growth_is_a_question_mark)
{
	g_autoptr(profile_t) profile = heap_profile_new(1);
	uint32_t process = heap_add_process(profile->heap, 7);
	struct birth birth = { .stack = add_heap_stack(profile, FRAMES("make", "Thing")),
			       .thread = add_process(profile, 7, "app"),
			       .from = SECOND,
			       .by = SECOND,
			       .size = 2048 };

	heap_note_birth(profile, process, 1, birth);
	heap_add_collection(profile->heap, process,
			    (struct collection){ .start = 2 * SECOND,
						 .end = 3 * SECOND,
						 .kind = COLLECTION_FULL });
	heap_finish(profile);
	assert_contains(view(lifetimes_view, profile), "2.0 KiB           ?    2.0 KiB");
}

TEST(without_a_collection_the_views_say_that_nothing_can_be_told)
{
	g_autoptr(profile_t) profile = heap_profile_new(1);
	struct birth birth = { .stack = add_heap_stack(profile, FRAMES("make", "Thing")),
			       .thread = add_process(profile, 7, "app"),
			       .size = 2048 };
	const char *text =
		"There was no collection in the recording, so nothing can be told of what is alive. About 2.0 KiB was allocated.\n";

	heap_note_birth(profile, heap_add_process(profile->heap, 7), 1, birth);
	heap_finish(profile);

	g_autoptr(profile_t) live = heap_values(profile, LIVE_BYTES);

	ck_assert_str_eq(view(lifetimes_view, profile), text);
	ck_assert_str_eq(rendered(text_view, live, (struct render_options){ .heap = profile }),
			 text);
	assert_contains(view(retainers_view, profile), "--retainers finds them");
}

TEST(retainers_lead_from_the_root_to_the_objects)
{
	g_autoptr(profile_t) profile = leaking_profile(COLLECTION_FULL);

	assert_contains(view(retainers_view, profile), "paused the process for 120 ms.\n");
	ck_assert_str_eq(strstr(view(retainers_view, profile), " 100.0%"),
			 " 100.0%  220.0 KiB        880  static field\n"
			 "  54.5%  120.0 KiB        480    + Cache.RECENT\n"
			 "                                 > Object[] element\n"
			 "  45.5%  100.0 KiB        400      = Session in lasting\n"
			 "   9.1%   20.0 KiB         80      = Session in brief\n"
			 "  45.5%  100.0 KiB        400    + Cache.KEPT\n"
			 "                                 > Object[] element\n"
			 "                                 = Entry in leak\n");
}

TEST_ROUNDS(a_filter_drops_retainers_or_says_that_it_cannot, 2)
{
	g_autoptr(profile_t) profile = leaking_profile(COLLECTION_FULL);
	struct narrowing narrowing = { 0 };

	if (round)
		retainers_add(profile, (struct retainer){ .sample = ANY_SAMPLE,
							  .class = "\033[2J",
							  .bytes = MIB });
	ck_assert(pattern_add(&narrowing.focus, "", "leak", NULL));

	g_autoptr(profile_t) narrowed = profile_narrowed(profile, &narrowing, NULL);
	const char *text = view(retainers_view, narrowed);

	assert_contains(text, "Alive: about 100.0 KiB");
	assert_contains(text, "Cache.KEPT");
	ck_assert(!contains(text, "RECENT") && !contains(text, "\033"));
	ck_assert_int_eq(contains(text, "objects that the filters left out"), round);
	narrowing_clear(&narrowing);
}

TEST(a_saved_heap_reads_back_whole)
{
	g_autoptr(profile_t) profile = leaking_profile(COLLECTION_FULL);
	g_autoptr(profile_t) loaded = NULL;

	ck_assert(load(written_as_pprof(profile), &loaded, NULL));
	ck_assert_str_eq(view(lifetimes_view, loaded), view(lifetimes_view, profile));
	ck_assert_str_eq(view(retainers_view, loaded), view(retainers_view, profile));
}

TEST(other_tools_find_the_bytes_in_use_and_their_files_still_merge)
{
	g_autoptr(profile_t) profile = leaking_profile(COLLECTION_FULL);
	g_autoptr(profile_t) loaded = NULL;
	Pprof__Profile *stripped = written_as_pprof(profile);

	pprof__extras__free_unpacked(g_steal_pointer(&stripped->jitprof), NULL);
	ck_assert(load(written_as_pprof(profile), &loaded, NULL) && load(stripped, &loaded, NULL));
	ck_assert_ptr_null(loaded->heap);
	ck_assert_str_eq(loaded->value_type, LIVE_BYTES);
	ck_assert_uint_eq(loaded->sums.value, 440 * KIB);
}

TEST_ROUNDS(a_heap_that_contradicts_its_file_is_refused, 8)
{
	g_autoptr(profile_t) profile = leaking_profile(COLLECTION_FULL);
	g_autoptr(profile_t) loaded = NULL;
	g_autoptr(GError) error = NULL;
	Pprof__Profile *message = written_as_pprof(profile);
	Pprof__Heap *heap = message->jitprof->heap;
	uint32_t *numbers[] = { heap->cohorts->sample,	       heap->cohorts->process,
				&heap->reference[0]->parent,   &heap->reference[0]->holder,
				&heap->retainer[0]->reference, &heap->retainer[0]->sample };

	if (round == 6)
		heap->cohorts->bytes[0]++;
	else if (round == 7)
		heap->cohorts->dead[0] = UINT64_MAX;
	else
		*numbers[round] = 1000;
	ck_assert(!load(message, &loaded, &error));
	assert_contains(error->message, "corrupt");
}
