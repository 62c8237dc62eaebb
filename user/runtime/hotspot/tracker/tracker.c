#include "user/runtime/hotspot/tracker/tracker.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>

#include "user/process/memory_room.h"
#include "user/process/proc_files.h"
#include "user/profile/retainers.h"
#include "user/runtime/hotspot/tracker/attach.h"
#include "user/runtime/hotspot/tracker/news.h"
#include "user/runtime/hotspot/tracker/settings.h"

#define READ_SIZE (64 * KIB)
#define MAX_POLL_TIME (50 * MILLISECOND)
#define MAX_FINISH_TIME (30 * SECOND)
#define MAX_FINISH_TIME_WITH_WALK (MAX_FINISH_TIME + 2 * AGENT_MAX_WALK_SECONDS * SECOND)
#define ORDER_INTERVAL SECOND
#define MIN_WALK_MEMORY (32 * MIB)
#define FIRST_EVEN_JDK 17
#define STALE_TIME (5 * SECOND)
#define NO_MEMORY_TEXT "--retainers needs more memory than its host or its cgroup has to spare"

struct session {
	struct process *process;
	int fd;
	struct agent_settings settings;
	struct agent_news news;
	bool is_closed;
	uint64_t ordered_at;
	GHashTable *outer_tids; /* by the id in the JVM's namespace */
	uint64_t threads_listed_at;
};

/* The walk may take half of what is left. */
static uint64_t walk_memory(struct process *process)
{
	uint64_t memory = process_memory_room(process) / 2;

	return memory < MIN_WALK_MEMORY ? 0 : memory;
}

/* The memory is told again and again, as the JVM may exit at any time, and walks its heap then. */
static void send_order(struct session *session, bool finishes)
{
	struct agent_order order = { .finishes = finishes };

	if (session->settings.wants_retainers)
		order.max_nodes = walk_memory(session->process) / AGENT_BYTES_PER_OBJECT;
	send(session->fd, &order, sizeof(order), MSG_NOSIGNAL);
	session->ordered_at = clock_now(CLOCK_MONOTONIC);
}

static void list_threads(struct session *session)
{
	g_autofree char *directory = g_strdup_printf("/proc/%u/task", session->process->pid);
	g_autoptr(GArray) tids = proc_list(directory);

	g_hash_table_remove_all(session->outer_tids);
	for (guint i = 0; i < tids->len; i++) {
		uint32_t tid = g_array_index(tids, uint32_t, i);
		g_autoptr(GString) status = proc_read(proc_open(tid, "status", O_RDONLY));
		const char *line = status ? strstr(status->str, "\nNSpid:") : NULL;
		const char *last =
			line ? memrchr(line, '\t', (size_t)(strchrnul(line + 1, '\n') - line))
			     : NULL;

		if (last)
			g_hash_table_insert(session->outer_tids,
					    GUINT_TO_POINTER(g_ascii_strtoull(last, NULL, 10)),
					    GUINT_TO_POINTER(tid));
	}
}

static uint32_t outer_tid(void *context, uint32_t tid)
{
	struct session *session = context;
	uint64_t now = clock_now(CLOCK_MONOTONIC);

	if (!g_hash_table_contains(session->outer_tids, GUINT_TO_POINTER(tid)) &&
	    now - session->threads_listed_at > SECOND) {
		list_threads(session);
		session->threads_listed_at = now;
	}
	return GPOINTER_TO_UINT(g_hash_table_lookup(session->outer_tids, GUINT_TO_POINTER(tid)));
}

static void *start(void *state, const struct heap_request *request, GError **error)
{
	if (request->wants_retainers && process_memory_room(request->process) &&
	    !walk_memory(request->process)) {
		fail(error, NO_MEMORY_TEXT);
		return NULL;
	}

	int fd = attach_agent(state, error);

	if (fd < 0)
		return NULL;

	struct session *session = g_new(struct session, 1);

	*session = (struct session){ .process = request->process,
				     .fd = fd,
				     .settings = { .max_rate = request->max_rate,
						   .wants_retainers = request->wants_retainers },
				     .outer_tids = g_hash_table_new(NULL, NULL) };
	agent_news_init(&session->news);
	if (request->process->facts.inner_pid != request->process->pid) {
		session->news.outer_tid = outer_tid;
		session->news.context = session;
	}
	settings_choose_collector(state, &session->settings);
	send(fd, &session->settings, sizeof(session->settings), MSG_NOSIGNAL);
	send_order(session, false);
	return session;
}

static void close_session(void *data)
{
	struct session *session = data;

	close_fd(&session->fd);
	agent_news_clear(&session->news);
	g_hash_table_unref(session->outer_tids);
	g_free(session);
}

/* Unless it waits for the end, it stops as soon as the agent has nothing more to say. */
static bool read_news(struct session *session, struct heap_feed *feed, uint64_t max_time,
		      bool waits_for_end, GError **error)
{
	struct pollfd input = { .fd = session->fd, .events = POLLIN };
	uint64_t deadline = clock_now(CLOCK_MONOTONIC) + max_time;
	g_autofree char *buffer = g_malloc(READ_SIZE);
	ssize_t size = 0;

	/* The agent closes the socket last, so once that is seen nothing of it runs any more. */
	while (!session->is_closed && clock_now(CLOCK_MONOTONIC) < deadline) {
		if (poll(&input, 1, waits_for_end ? 100 : size >= (ssize_t)READ_SIZE / 2) <= 0) {
			if (!waits_for_end)
				break;
			continue;
		}
		size = recv(session->fd, buffer, READ_SIZE, 0);
		session->is_closed = !size || (size < 0 && errno != EAGAIN);
		if (size > 0 && !agent_news_take(&session->news, feed, buffer, (size_t)size))
			return fail(
				error,
				"the rest of its heap profile is missing, as the agent in it has sent nonsense");
	}
	return true;
}

static void tell_of_collections(const struct session *session, struct heap_feed *feed)
{
	const struct agent_news *news = &session->news;
	uint64_t untold_since = MAX(news->last_full_at, news->started_at);

	if (news->asked_collections) {
		g_autofree char *text =
			g_strdup_printf("jitprof asked for %" PRIu64
					" %s of the whole heap, which took %.0f ms in all%s",
					news->asked_collections,
					news->asked_collections == 1 ? "collection" : "collections",
					(double)news->asked_time / MILLISECOND,
					session->settings.collector == COLLECTOR_STOPPING ||
							!session->settings.may_collect
						? ""
						: ", mostly beside the program");

		feed->say(feed, "note", text);
	}
	if (news->collections && !session->settings.wants_retainers &&
	    (!news->last_full_at || news->freed_by > untold_since + STALE_TIME))
		feed->say(
			feed, "hint",
			"only a collection of the whole heap tells old objects from garbage, and there was none towards the end; --retainers makes one, with a pause");
}

static bool tell_of_walk(const struct session *session, struct heap_feed *feed, GError **error)
{
	const struct walk_message *walk = &session->news.walk;
	uint64_t pause = MIN(walk->pause, MAX_FINISH_TIME_WITH_WALK);

	if (!session->news.has_walk)
		return fail(error, "its retainers are missing: %s",
			    session->news.has_ended ? NO_MEMORY_TEXT : "it ended too abruptly");

	g_autofree char *text =
		g_strdup_printf("--retainers paused it for %.0f ms, to look at %" PRIu64 " objects",
				(double)pause / MILLISECOND, walk->nodes);

	feed->say(feed, "note", text);
	if (walk->result == WALK_DONE)
		retainers_note_pause(feed->profile, feed->process, pause);
	if (walk->result == WALK_TOOK_TOO_LONG)
		return fail(error, "its retainers are missing: the pause was cut off at %d s",
			    AGENT_MAX_WALK_SECONDS);
	return walk->result == WALK_DONE ||
	       fail(error, "its retainers are missing: %s",
		    walk->result == WALK_LACKS_MEMORY ? NO_MEMORY_TEXT
						      : "the JVM would not walk its heap");
}

static bool conclude(const struct session *session, struct heap_feed *feed, GError **error)
{
	if (session->news.jdk && session->news.jdk < FIRST_EVEN_JDK)
		feed->say(
			feed, "warning",
			"before JDK 17 the JVM samples unevenly, so a site's bytes can be off by a third");
	tell_of_collections(session, feed);
	if (!session->is_closed && !session->news.has_ended)
		return fail(error,
			    "the end of its heap profile is missing, as it did not answer in time");
	if (!session->news.has_ended && !jvm_has_ended(session->process))
		return fail(
			error,
			"the rest of its heap profile is missing, as the agent in it has stopped");
	return !session->settings.wants_retainers || tell_of_walk(session, feed, error);
}

static bool poll_agent(void *data, struct heap_feed *feed, GError **error)
{
	struct session *session = data;

	if (session->settings.wants_retainers &&
	    clock_now(CLOCK_MONOTONIC) - session->ordered_at > ORDER_INTERVAL)
		send_order(session, false);
	if (!read_news(session, feed, MAX_POLL_TIME, false, error))
		return false;
	if (session->is_closed)
		conclude(session, feed, error);
	return !session->is_closed;
}

static bool finish(void *data, struct heap_feed *feed, GError **error)
{
	struct session *session = data;

	send_order(session, true);
	return read_news(session, feed,
			 session->settings.wants_retainers ? MAX_FINISH_TIME_WITH_WALK
							   : MAX_FINISH_TIME,
			 true, error) &&
	       conclude(session, feed, error);
}

const struct heap_tracker hotspot_heap_tracker = {
	.start = start,
	.poll = poll_agent,
	.finish = finish,
	.close = close_session,
};
