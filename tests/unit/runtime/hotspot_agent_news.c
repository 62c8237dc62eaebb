#include "tests/unit/runtime/heap_feed.h"
#include "tests/unit/unit.h"
#include "user/runtime/hotspot/tracker/news.h"

struct listener {
	struct heap_feed feed;
	struct agent_news news;
};

static void listener_init(struct listener *listener)
{
	listener->feed = plain_heap_feed();
	agent_news_init(&listener->news);
}

static void listener_clear(struct listener *listener)
{
	agent_news_clear(&listener->news);
	profile_free(listener->feed.profile);
}

/* It comes a byte at a time. */
static bool hear(struct listener *listener, enum message_type type, const void *body, size_t size)
{
	struct message_header header = { .size = (uint32_t)size, .type = type };
	bool is_sound = agent_news_take(&listener->news, &listener->feed, &header, sizeof(header));

	for (size_t i = 0; is_sound && i < size; i++)
		is_sound = agent_news_take(&listener->news, &listener->feed, (const char *)body + i,
					   1);
	return is_sound;
}

static bool hear_birth(struct listener *listener, uint64_t id, uint64_t size)
{
	const struct {
		struct birth_message head;
		struct java_frame frames[2];
		char names[32];
	} birth = { .head = { .id = id, .size = size, .interval = 65536, .depth = 2 },
		    .frames = { { .method = 7, .bytecode_index = 5 }, { .method = 8 } },
		    .names = "[La/B$$Lambda$3.0x01;\0main" };

	return hear(listener, MESSAGE_BIRTH, &birth, sizeof(birth));
}

static const char *name_in(const struct profile *profile, uint32_t stack)
{
	return profile_outer_function(profile, profile_stack(profile, stack)->location)->name;
}

TEST(a_birth_has_its_class_its_lines_and_the_weight_of_its_interval)
{
	const struct {
		struct method_message head;
		struct method_line_entry lines[3];
		char names[32];
	} method = { .head = { .method = 7, .line_count = 3 },
		     .lines = { { 9, 12 }, { 0, 10 }, { 4, 11 } },
		     .names = "La/B;\0make\0B.java" };
	struct listener listener;

	listener_init(&listener);
	ck_assert(hear(&listener, MESSAGE_METHOD, &method, sizeof(method)));
	ck_assert(hear_birth(&listener, 1, 65536));

	const struct profile *profile = listener.feed.profile;
	const struct sample *sample = profile_sample(profile, 0);
	uint32_t caller = profile_stack(profile, sample->stack)->caller;

	ck_assert_str_eq(name_in(profile, sample->stack), "a.B$$Lambda[]");
	ck_assert_str_eq(name_in(profile, caller), "a.B.make:11");
	ck_assert_str_eq(name_in(profile, profile_stack(profile, caller)->caller), "[unread]:0");
	/* That is 65536 / (1 - 1/e). */
	ck_assert_uint_eq(sample->value, 103676);
	listener_clear(&listener);
}

TEST_ROUNDS(only_a_full_collection_makes_an_object_alive, 2)
{
	struct collection_message collection = { .start = UINT64_MAX,
						 .end = UINT64_MAX,
						 .is_full = (uint32_t)round };
	struct listener listener;

	listener_init(&listener);
	ck_assert(hear_birth(&listener, 1, 24) && hear_birth(&listener, 2, 24));
	ck_assert(hear(&listener, MESSAGE_COLLECTION, &collection, sizeof(collection)));
	ck_assert(hear(&listener, MESSAGE_DEATH, &(struct death_message){ .id = 1 },
		       sizeof(struct death_message)));
	heap_finish(listener.feed.profile);

	const struct heap *heap = listener.feed.profile->heap;

	ck_assert_int_eq(cohort_fate(heap_cohort(heap, 0)), FATE_DEAD);
	ck_assert_int_eq(cohort_fate(heap_cohort(heap, 1)), round ? FATE_ALIVE : FATE_UNKNOWN);
	listener_clear(&listener);
}

TEST_ROUNDS(what_the_agent_cannot_have_sent_is_refused, 6)
{
	static const struct {
		enum message_type type;
		uint64_t words[3];
	} cases[] = {
		{ MESSAGE_METHOD, { 7, UINT64_MAX } },
		{ MESSAGE_BIRTH, { 2 } },
		{ MESSAGE_DEATH, { 2 } },
		{ MESSAGE_STEP, { 1 } },
		{ MESSAGE_HELD, { 1, 1 } },
		{ MESSAGE_VERSION + 1, { 0 } },
	};
	struct listener listener;

	listener_init(&listener);
	ck_assert(hear_birth(&listener, 1, 24));
	ck_assert(!hear(&listener, cases[round].type, cases[round].words,
			sizeof(cases[round].words)));
	ck_assert_uint_eq(listener.feed.profile->sums.count, 1);
	listener_clear(&listener);
}
