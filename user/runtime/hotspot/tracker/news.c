#include "user/runtime/hotspot/tracker/news.h"

#include "resolve/base/byte_reader.h"
#include "resolve/names/jit_names.h"
#include "user/profile/retainers.h"
#include "user/runtime/hotspot/allocations.h"

#define MAX_METHODS_SIZE (256 * MIB)
#define MAX_OBJECT_SIZE (64 * GIB)
#define MAX_COLLECTIONS_A_SECOND 100 /* the agent looks 40 times */
#define SPARE_COLLECTIONS 1000
#define COST_OF_ENTRY 128
#define UNKNOWN_CLASS_NAME "[unknown class]"

struct java_line {
	uint64_t bytecode_index;
	uint32_t line;
};

struct java_method {
	uint64_t id;
	struct source_function function;
	GHashTable *sites; /* by line */
	size_t line_count;
	struct java_line lines[];
};

struct known_step {
	uint32_t parent;
	uint32_t length;
	struct path_step names;
	uint32_t reference; /* or NO_REFERENCE before its first use */
};

static void method_free(void *data)
{
	struct java_method *method = data;

	g_hash_table_unref(method->sites);
	g_free(method);
}

/* JVMTI does not tell how a frame was being run. */
static struct inline_chain *site_new(struct source_function function)
{
	struct inline_chain *site = inline_chain_new(tier_find("hotspot", "unknown"), 0, 1);

	site->functions[0] = function;
	return site;
}

void agent_news_init(struct agent_news *news)
{
	*news = (struct agent_news){
		.unread = g_byte_array_new(),
		.methods = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, method_free),
		.names = g_string_chunk_new(4 * KIB),
		.unread_frame = site_new((struct source_function){ .name = UNREAD_NAME }),
		.steps = g_array_new(FALSE, TRUE, sizeof(struct known_step)),
		.started_at = clock_now(CLOCK_REALTIME),
	};
	g_array_set_size(news->steps, 1);
}

void agent_news_clear(struct agent_news *news)
{
	g_byte_array_unref(news->unread);
	g_hash_table_unref(news->methods);
	g_string_chunk_free(news->names);
	g_free(news->unread_frame);
	g_array_unref(news->steps);
}

static bool take(struct byte_reader *reader, void *out, size_t size)
{
	const void *bytes = byte_reader_take(reader, size);

	if (bytes)
		memcpy(out, bytes, size);
	return bytes;
}

static const char *take_name(struct byte_reader *reader)
{
	const char *name = byte_reader_string(reader);

	reader->failed |= strlen(name) >= AGENT_MAX_NAME;
	return reader->failed ? "" : name;
}

static char *class_name(const char *signature)
{
	/* A hidden class's suffix starts with a dot here, and with a plus inside the JVM. */
	g_autofree char *text = g_strdelimit(g_strdup(signature), ".", '+');
	struct bytes name = { text, strlen(text) };

	if (*text == 'L')
		name = (struct bytes){ text + 1, strcspn(text + 1, ";") };
	return hotspot_name_class(NULL, name) ?: g_strdup(UNKNOWN_CLASS_NAME);
}

static uint64_t time_in_recording(const struct agent_news *news, uint64_t time)
{
	return MAX(MIN(time, clock_now(CLOCK_REALTIME)), news->started_at);
}

static void name_method(struct agent_news *news, struct java_method *method,
			struct byte_reader *reader)
{
	g_autofree char *class = class_name(take_name(reader));
	g_autofree char *name = g_strconcat(class, ".", take_name(reader), NULL);
	const char *file = take_name(reader);

	method->function = (struct source_function){
		.name = g_string_chunk_insert_const(news->names, name),
		.file = *file ? g_string_chunk_insert_const(news->names, file) : NULL,
		.start_line = method->line_count ? method->lines[0].line : 0,
	};
}

static bool take_method(struct agent_news *news, struct byte_reader *reader)
{
	struct method_message head;

	if (!take(reader, &head, sizeof(head)) ||
	    head.line_count > byte_reader_left(reader) / sizeof(struct method_line_entry))
		return false;
	if (g_hash_table_contains(news->methods, &head.method) ||
	    news->methods_size > MAX_METHODS_SIZE)
		return true;

	struct java_method *method =
		g_malloc0(sizeof(*method) + head.line_count * sizeof(*method->lines));

	method->id = head.method;
	method->sites = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	method->line_count = head.line_count;
	for (size_t i = 0; i < head.line_count; i++) {
		method->lines[i].bytecode_index = byte_reader_u32(reader);
		method->lines[i].line = byte_reader_u32(reader);
	}
	qsort(method->lines, method->line_count, sizeof(*method->lines), compare_leading_u64);
	name_method(news, method, reader);
	g_hash_table_insert(news->methods, &method->id, method);
	news->methods_size += 2 * (reader->size + COST_OF_ENTRY);
	return true;
}

static const struct inline_chain *site_of(struct agent_news *news, struct java_frame frame)
{
	struct java_method *method = g_hash_table_lookup(news->methods, &frame.method);

	if (!method)
		return news->unread_frame;

	const struct java_line *entry =
		last_at_or_below(method->lines, method->line_count, sizeof(*method->lines),
				 (uint64_t)MAX(frame.bytecode_index, 0));
	struct source_function function = method->function;

	function.line = entry ? entry->line : 0;

	struct inline_chain *site =
		g_hash_table_lookup(method->sites, GUINT_TO_POINTER(function.line));

	if (site || news->methods_size > MAX_METHODS_SIZE)
		return site ?: news->unread_frame;
	site = site_new(function);
	g_hash_table_insert(method->sites, GUINT_TO_POINTER(function.line), site);
	news->methods_size += COST_OF_ENTRY;
	return site;
}

static bool take_birth(struct agent_news *news, struct heap_feed *feed, struct byte_reader *reader)
{
	struct birth_message head;

	if (!take(reader, &head, sizeof(head)) || head.depth > AGENT_MAX_DEPTH || !head.interval ||
	    head.size > MAX_OBJECT_SIZE || news->followed == AGENT_MAX_OBJECTS ||
	    heap_followed(feed->profile, feed->process, head.id))
		return false;

	g_autofree const struct inline_chain **frames =
		g_new(const struct inline_chain *, head.depth);
	uint64_t time = time_in_recording(news, head.time);
	struct java_frame frame;

	for (uint32_t i = 0; i < head.depth && take(reader, &frame, sizeof(frame)); i++)
		frames[i] = site_of(news, frame);

	g_autofree char *class = class_name(take_name(reader));
	struct sampled_object object = {
		.id = head.id,
		.birth = { .from = time, .by = time, .size = head.size, .interval = head.interval },
		.frames = frames,
		.depth = head.depth,
		.is_truncated = head.is_truncated,
		.class = class,
		.thread_name = take_name(reader),
		.tid = news->outer_tid ? news->outer_tid(news->context, head.tid) : head.tid,
	};

	if (reader->failed)
		return false;
	feed->add_birth(feed, &object);
	news->followed++;
	return true;
}

static bool take_collection(struct agent_news *news, struct heap_feed *feed,
			    struct byte_reader *reader)
{
	uint64_t seconds = (time_in_recording(news, UINT64_MAX) - news->started_at) / SECOND;
	struct collection_message message;

	if (!take(reader, &message, sizeof(message)) ||
	    ++news->collections > SPARE_COLLECTIONS + seconds * MAX_COLLECTIONS_A_SECOND)
		return false;

	struct collection collection = { .start = time_in_recording(news, message.start),
					 .kind = message.is_full ? COLLECTION_FULL
								 : COLLECTION_PARTIAL };

	collection.end = MAX(time_in_recording(news, message.end), collection.start);
	heap_add_collection(feed->profile->heap, feed->process, collection);
	news->freed_by = collection.end;
	if (message.is_full)
		news->last_full_at = collection.end;
	if (message.was_asked_for) {
		news->asked_collections++;
		news->asked_time += collection.end - collection.start;
	}
	return true;
}

static bool take_death(struct agent_news *news, struct heap_feed *feed, struct byte_reader *reader)
{
	struct death_message death;

	if (!take(reader, &death, sizeof(death)) || !news->collections ||
	    !heap_followed(feed->profile, feed->process, death.id))
		return false;
	heap_note_death_between(feed->profile, feed->process, death.id, death.alive_at,
				news->freed_by);
	news->followed--;
	return true;
}

static bool take_loss(struct heap_feed *feed, struct byte_reader *reader)
{
	uint64_t samples = byte_reader_u64(reader);

	feed->lost += MIN(samples, UINT32_MAX);
	return true;
}

static struct known_step *step_at(const struct agent_news *news, uint64_t number)
{
	return &g_array_index(news->steps, struct known_step, number);
}

static bool take_step(struct agent_news *news, struct byte_reader *reader)
{
	struct step_message head;

	if (!take(reader, &head, sizeof(head)) || head.parent >= news->steps->len ||
	    news->steps->len > AGENT_MAX_STEPS ||
	    step_at(news, head.parent)->length == AGENT_MAX_PATH_LENGTH)
		return false;

	const char *text = take_name(reader);
	g_autofree char *holder = head.is_class ? class_name(text) : g_strdup(text);
	struct known_step step = {
		.parent = head.parent,
		.length = step_at(news, head.parent)->length + 1,
		.names = { .holder = g_string_chunk_insert_const(news->names, holder),
			   .field = g_string_chunk_insert_const(news->names, take_name(reader)) },
	};

	g_array_append_val(news->steps, step);
	return true;
}

static uint32_t reference_of(const struct agent_news *news, struct profile *profile,
			     struct known_step *last)
{
	struct path_step path[AGENT_MAX_PATH_LENGTH];

	if (last->reference || !last->length)
		return last->reference;
	for (const struct known_step *step = last; step->length; step = step_at(news, step->parent))
		path[step->length - 1] = step->names;
	last->reference = retainers_add_path(profile, path, last->length);
	return last->reference;
}

static bool take_held(struct agent_news *news, struct heap_feed *feed, struct byte_reader *reader)
{
	struct profile *profile = feed->profile;
	struct held_message held;

	if (!take(reader, &held, sizeof(held)) || held.step >= news->steps->len ||
	    ++news->held > news->followed)
		return false;

	const struct cohort *object = heap_followed(profile, feed->process, held.id);

	if (!object)
		return false;

	const struct stack_node *leaf =
		profile_stack(profile, profile_sample(profile, object->sample)->stack);

	retainers_add(profile,
		      (struct retainer){
			      .reference = reference_of(news, profile, step_at(news, held.step)),
			      .sample = object->sample,
			      .class = profile_outer_function(profile, leaf->location)->name,
			      .objects = object->objects,
			      .bytes = object->bytes });
	return true;
}

static bool take_walk(struct agent_news *news, struct byte_reader *reader)
{
	news->has_walk = take(reader, &news->walk, sizeof(news->walk));
	return news->has_walk;
}

static bool take_message(struct agent_news *news, struct heap_feed *feed, uint32_t type,
			 struct byte_reader *reader)
{
	switch (type) {
	case MESSAGE_METHOD:
		return take_method(news, reader);
	case MESSAGE_BIRTH:
		return take_birth(news, feed, reader);
	case MESSAGE_COLLECTION:
		return take_collection(news, feed, reader);
	case MESSAGE_DEATH:
		return take_death(news, feed, reader);
	case MESSAGE_LOSS:
		return take_loss(feed, reader);
	case MESSAGE_STEP:
		return take_step(news, reader);
	case MESSAGE_HELD:
		return take_held(news, feed, reader);
	case MESSAGE_WALK:
		return take_walk(news, reader);
	case MESSAGE_VERSION:
		news->jdk = byte_reader_u32(reader);
		return true;
	case MESSAGE_END:
		news->has_ended = true;
		return true;
	default:
		return false;
	}
}

bool agent_news_take(struct agent_news *news, struct heap_feed *feed, const void *bytes,
		     size_t size)
{
	GByteArray *unread = g_byte_array_append(news->unread, bytes, (guint)size);
	struct message_header header;
	size_t at = 0;

	for (; unread->len - at >= sizeof(header); at += sizeof(header) + header.size) {
		memcpy(&header, unread->data + at, sizeof(header));
		if (header.size > AGENT_MAX_MESSAGE)
			return false;
		if (header.size > unread->len - at - sizeof(header))
			break;

		struct byte_reader reader = { .bytes = unread->data + at + sizeof(header),
					      .size = header.size };

		if (!take_message(news, feed, header.type, &reader) || reader.failed)
			return false;
	}
	g_byte_array_remove_range(unread, 0, (guint)at);
	return true;
}
