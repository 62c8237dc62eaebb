#include "user/runtime/v8/inspector/tracker.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "resolve/elf/symbols_by_name.h"
#include "user/process/memory_room.h"
#include "user/process/proc_files.h"
#include "user/profile/heap_sites.h"
#include "user/profile/retainers.h"
#include "user/runtime/v8/inspector/channel.h"
#include "user/runtime/v8/inspector/pacing.h"
#include "user/runtime/v8/inspector/preload.h"
#include "user/runtime/v8/inspector/running.h"
#include "user/runtime/v8/inspector/survivors.h"
#include "user/runtime/v8/state.h"

#define START_UP_TIME SECOND
#define WORKER_MEMORY (64 * MIB)
#define FIRST_PAUSE_PER_MIB MILLISECOND
#define NOTABLE_PAUSE (100 * MILLISECOND)
#define NOTABLE_GAP (5 * SECOND)
#define LOAD_OF_A_COMMAND 0.5 /* which cannot be measured before it runs */
#define ANSWER_TIME (20 * SECOND)
#define SNAPSHOT_TIME (1800 * SECOND)
/* On a heap of small objects, V8 takes up to 30 times its size. jitprof needs the text besides. */
#define SNAPSHOT_MEMORY_RATIO 40
#define SNAPSHOT_TEXT_RATIO 8
#define MAX_MESSAGES_IN_POLL 16
/* The first may only end a marking that V8 has begun, which keeps what has died since. */
#define LAST_LOOKS 2

struct object {
	uint64_t id;
	uint64_t size;
	uint64_t born_at;
};

struct session {
	struct process *process;
	struct channel channel;
	uint64_t interval;
	bool wants_retainers;
	bool has_started;
	bool is_exiting;
	GArray *objects;   /* that are not known to be dead */
	GArray *survivors; /* the ids in the last answer */
	uint64_t heap_size;
	uint64_t resident_size; /* of the whole process, at the last poll */
	GString *snapshot;	/* NULL unless one is expected */

	uint64_t clock_offset;

	/* These are from profile_time. */
	uint64_t asked_at; /* 0 unless an answer is due */
	uint64_t judged_at;

	struct pacing pacing;
	uint64_t poll_count;
	uint64_t last_pause;
	uint64_t longest_pause;
};

/* On CLOCK_REALTIME, a step forward would make each new object seem older than the last answer, and
 * so dead. */
static uint64_t profile_time(const struct session *session)
{
	return clock_now(CLOCK_MONOTONIC) + session->clock_offset;
}

static bool is_node(const struct heap_request *request)
{
	static const char *const names[] = { "_ZN4node9inspector5Agent13StartIoThreadEv", NULL };

	return !elf_first_export(request->file->elf, names);
}

static int connect_to_worker(const struct heap_request *request, char **secret, GError **error)
{
	uint64_t random[2];

	if (process_has_preload(request->process)) {
		*secret = g_strdup("");
		return preload_take_connection(request->process->pid);
	}
	/* Node takes the signal before it is ready to run a script. */
	if (process_age(request->process) < START_UP_TIME)
		return -1;
	if (!is_node(request))
		fail(error, "its V8 is not in a Node with an inspector");
	else if (process_memory_room(request->process) < WORKER_MEMORY)
		fail(error,
		     "less than 64 MiB of memory is left to it, and it would need a thread more");
	else if (getrandom(random, sizeof(random), 0) != sizeof(random))
		fail(error, "the kernel gave no random numbers");
	else
		*secret = g_strdup_printf("%016" PRIx64 "%016" PRIx64, random[0], random[1]);
	return *secret ? connect_to_running(request, *secret, error) : -1;
}

static void *start(void *state, const struct heap_request *request, GError **error)
{
	const struct v8 *v8 = state;
	g_autofree char *secret = NULL;

	if (v8->why_unsupported) {
		fail(error, "%s", v8->why_unsupported);
		return NULL;
	}

	int fd = connect_to_worker(request, &secret, error);

	if (fd < 0)
		return NULL;

	double load = process_has_preload(request->process) ? LOAD_OF_A_COMMAND
							    : measure_load(request->process);
	uint64_t interval = sampling_interval(load, request->max_rate);
	g_autofree char *command = g_strdup_printf("start %" PRIu64, interval);
	struct session *session = g_new0(struct session, 1);

	session->process = session->pacing.process = request->process;
	session->interval = interval;
	session->clock_offset = request->clock_offset;
	session->wants_retainers = request->wants_retainers;
	session->objects = g_array_new(FALSE, FALSE, sizeof(struct object));
	channel_init(&session->channel, fd, secret);
	channel_send(&session->channel, command);
	return session;
}

static void close_session(void *state)
{
	struct session *session = state;

	channel_clear(&session->channel);
	g_array_unref(session->objects);
	g_clear_pointer(&session->survivors, g_array_unref);
	if (session->snapshot)
		g_string_free(session->snapshot, TRUE);
	g_free(session);
}

static bool is_survivor(const struct session *session, uint64_t id)
{
	const uint64_t *found = last_in_array_at_or_below(session->survivors, id);

	return found && *found == id;
}

/* One that was born after the question may be missing from the answer, and yet be alive. */
static bool note_if_dead(const struct session *session, struct heap_feed *feed,
			 const struct object *object)
{
	if (object->born_at >= session->judged_at || is_survivor(session, object->id))
		return false;
	heap_note_death(feed->profile, feed->process, object->id, session->judged_at);
	return true;
}

static void note_birth(void *state, struct heap_feed *feed, uint64_t id, struct birth birth)
{
	struct session *session = state;
	struct object object = { .id = id, .size = birth.size, .born_at = birth.by };

	birth.interval = session->interval;
	heap_note_birth(feed->profile, feed->process, id, birth);
	if (!note_if_dead(session, feed, &object))
		g_array_append_val(session->objects, object);
}

static uint64_t read_resident_size(struct process *process)
{
	g_autoptr(GString) text = proc_read(process_open_proc(process, "statm", O_RDONLY));
	const char *pages = text ? strchr(text->str, ' ') : NULL;

	return pages ? g_ascii_strtoull(pages, NULL, 10) * (uint64_t)getpagesize() : 0;
}

static void take_survivors(struct session *session, struct heap_feed *feed, struct message *message)
{
	uint64_t now = profile_time(session);
	struct object *objects = (struct object *)session->objects->data;
	guint kept = 0;

	session->last_pause = MIN(message->pause, now - session->asked_at);
	session->judged_at = session->asked_at;
	session->asked_at = 0;
	heap_add_collection(feed->profile->heap, feed->process,
			    (struct collection){ .start = session->judged_at,
						 .end = now,
						 .kind = COLLECTION_FULL });
	g_clear_pointer(&session->survivors, g_array_unref);
	session->survivors = g_steal_pointer(&message->ids);
	for (guint i = 0; i < session->objects->len; i++) {
		if (!note_if_dead(session, feed, &objects[i]))
			objects[kept++] = objects[i];
	}
	g_array_set_size(session->objects, kept);
	pacing_note_look(&session->pacing, session->last_pause);
	if (session->snapshot)
		return;
	session->poll_count++;
	session->resident_size = read_resident_size(session->process);
	session->longest_pause = MAX(session->longest_pause, session->last_pause);
}

static void take_start(struct session *session, struct heap_feed *feed)
{
	uint64_t pause = session->heap_size / MIB * FIRST_PAUSE_PER_MIB;
	g_autofree char *text = g_strdup_printf(
		"its heap has %" PRIu64
		" MiB, so each look at it is a collection that may pause it for %.1f s",
		session->heap_size / MIB, (double)pause / SECOND);

	session->has_started = true;
	pacing_note_look(&session->pacing, pause);
	if (pause >= NOTABLE_PAUSE)
		feed->say(feed, "note", text);
}

static bool take_chunk(struct session *session, const char *text, GError **error)
{
	uint64_t limit = session->heap_size * SNAPSHOT_TEXT_RATIO + WORKER_MEMORY;

	if (!session->snapshot || session->snapshot->len > limit)
		return fail(error, "its heap snapshot is too large for its heap");
	g_string_append(session->snapshot, text);
	return true;
}

static bool take_message(struct session *session, struct heap_feed *feed, struct message *message,
			 GError **error)
{
	if (message->type == MESSAGE_ERROR)
		return fail(error, "its heap cannot be followed: %.200s", message->text);
	if (message->type == MESSAGE_CHUNK)
		return take_chunk(session, message->text, error);
	session->is_exiting |= message->type == MESSAGE_EXITING;
	session->heap_size = MIN(message->heap_size, GIB * KIB) ?: session->heap_size;
	if (message->type == MESSAGE_STARTED && !session->has_started)
		take_start(session, feed);
	if (message->type == MESSAGE_SURVIVORS && session->asked_at)
		take_survivors(session, feed, message);
	return true;
}

/* The session is over after anything but a message or nothing. */
static enum reception receive(struct session *session, struct heap_feed *feed, uint64_t deadline,
			      GError **error)
{
	g_auto(message_t) message = { 0 };
	enum reception reception = channel_receive(&session->channel, deadline, &message);

	if (reception == RECEIVED_NONSENSE)
		fail(error, "its heap is no longer followed, as its answer made no sense");
	if (reception == RECEIVED_MESSAGE && !take_message(session, feed, &message, error))
		return RECEIVED_NONSENSE;
	return reception;
}

static void ask(struct session *session, const char *command)
{
	session->asked_at = profile_time(session);
	channel_send(&session->channel, command);
}

static bool await_answer(struct session *session, struct heap_feed *feed, uint64_t time,
			 GError **error)
{
	uint64_t deadline = clock_now(CLOCK_MONOTONIC) + time;
	enum reception reception = RECEIVED_MESSAGE;

	while (reception == RECEIVED_MESSAGE && (session->asked_at || !session->has_started)) {
		reception = clock_now(CLOCK_MONOTONIC) < deadline
				    ? receive(session, feed, deadline, error)
				    : RECEIVED_NOTHING;
	}
	if (reception == RECEIVED_NOTHING)
		fail(error, "it did not answer in time, so the last look at its heap is missing");
	return reception == RECEIVED_MESSAGE;
}

static GArray *list_survivors(const struct session *session, const struct heap_feed *feed)
{
	GArray *survivors = g_array_new(FALSE, FALSE, sizeof(struct survivor));

	for (guint i = 0; i < session->objects->len; i++) {
		const struct object *object = &g_array_index(session->objects, struct object, i);
		const struct cohort *cohort =
			heap_followed(feed->profile, feed->process, object->id);

		if (!cohort || !is_survivor(session, object->id))
			continue;

		struct survivor survivor = { .size = object->size,
					     .sample = cohort->sample,
					     .bytes = cohort->bytes,
					     .objects = cohort->objects };

		g_array_append_val(survivors, survivor);
	}
	return survivors;
}

static bool find_retainers(struct session *session, struct heap_feed *feed, GError **error)
{
	uint64_t needed = session->heap_size * SNAPSHOT_MEMORY_RATIO + WORKER_MEMORY;
	uint64_t room = process_memory_room(session->process);
	g_auto(heap_graph_t) graph = { 0 };

	if (room < needed)
		return fail(error,
			    "its retainers are missing: a snapshot of its heap of %" PRIu64
			    " MiB may take %" PRIu64 " MiB, and its host or cgroup has %" PRIu64
			    " MiB left",
			    session->heap_size / MIB, needed / MIB, room / MIB);
	session->snapshot = g_string_new(NULL);
	ask(session, "snapshot");
	if (!await_answer(session, feed, SNAPSHOT_TIME, error))
		return false;

	g_autofree char *text = g_strdup_printf("the search for retainers paused it for %.2f s",
						(double)session->last_pause / SECOND);
	g_autoptr(GArray) survivors = list_survivors(session, feed);

	channel_hang_up(&session->channel);
	feed->say(feed, "note", text);
	if (!heap_graph_parse(&graph, session->snapshot->str, session->snapshot->len))
		return fail(error,
			    "its retainers are missing: its heap snapshot has an unknown form");
	retainers_note_pause(feed->profile, feed->process, session->last_pause);
	survivors_add_retainers(feed->profile, &graph, survivors, session->survivors->len);
	return true;
}

static bool take_last_look(struct session *session, struct heap_feed *feed, GError **error)
{
	uint64_t time = ANSWER_TIME + 2 * session->longest_pause;

	if (!await_answer(session, feed, time, error))
		return false;
	for (int i = 0; i < LAST_LOOKS; i++) {
		ask(session, "poll");
		if (!await_answer(session, feed, time, error))
			return false;
	}
	return !session->wants_retainers || find_retainers(session, feed, error);
}

static void tell_of_unseen_memory(const struct session *session, struct heap_feed *feed)
{
	g_autofree char *text = g_strdup_printf(
		"the bytes behind Buffers and the heaps of worker threads are not followed, only the main thread's heap: %" PRIu64
		" MiB, with %" PRIu64 " MiB resident in all",
		session->heap_size / MIB, session->resident_size / MIB);

	feed->say(feed, "note", text);
}

static void tell_of_rare_looks(const struct session *session, struct heap_feed *feed)
{
	g_autofree char *text = g_strdup_printf(
		"so as not to slow it, its heap could be collected only every %.0f s; growth and lifetimes need a recording of several times that",
		(double)session->pacing.longest_gap / SECOND);

	feed->say(feed, "note", text);
}

static void report_end(const struct session *session, struct heap_feed *feed, bool is_complete)
{
	g_autofree char *text =
		g_strdup_printf("its heap was collected %" PRIu64
				" times to see what is alive, with pauses of up to %.0f ms",
				session->poll_count, (double)session->longest_pause / MILLISECOND);

	if (session->poll_count)
		feed->say(feed, "note", text);
	if (session->pacing.longest_gap >= NOTABLE_GAP && session->poll_count <= GROWTH_STEPS)
		tell_of_rare_looks(session, feed);
	if (session->resident_size)
		tell_of_unseen_memory(session, feed);
	if (!is_complete && session->wants_retainers)
		feed->say(
			feed, "warning",
			"its retainers are missing, as it was killed first; end the recording with -d, or with a signal to jitprof alone");
}

static bool finish(void *state, struct heap_feed *feed, GError **error)
{
	bool is_complete = take_last_look(state, feed, error);

	report_end(state, feed, is_complete || *error);
	return is_complete;
}

static bool poll_session(void *state, struct heap_feed *feed, GError **error)
{
	struct session *session = state;
	enum reception reception = RECEIVED_MESSAGE;

	/* The last births have had time to arrive since the program said so. */
	if (session->is_exiting) {
		finish(session, feed, error);
		return false;
	}
	for (int i = 0; i < MAX_MESSAGES_IN_POLL && reception == RECEIVED_MESSAGE; i++)
		reception = receive(session, feed, 0, error);
	if (reception != RECEIVED_MESSAGE && reception != RECEIVED_NOTHING) {
		report_end(session, feed, reception != RECEIVED_END);
		return false;
	}
	if (session->has_started && !session->asked_at && session->objects->len &&
	    pacing_is_look_due(&session->pacing))
		ask(session, "poll");
	return true;
}

const struct heap_tracker node_heap_tracker = {
	.sampling_function = "_ZN2v88internal20SamplingHeapProfiler12SampleObjectEmm",
	.polling_function = "_ZN2v88internal20SamplingHeapProfiler20GetAllocationProfileEv",
	.note_birth = note_birth,
	.prepare_command = preload_prepare,
	.command_forked = preload_keep_for,
	.command_ended = preload_remove,
	.turn_away = preload_turn_away,
	.start = start,
	.poll = poll_session,
	.finish = finish,
	.close = close_session,
};
