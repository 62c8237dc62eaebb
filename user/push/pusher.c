#include "user/push/pusher.h"

#include <inttypes.h>

#include "user/push/series_limit.h"
#include "user/push/spool.h"

#define FIRST_BACK_OFF (250 * MILLISECOND)
#define MAX_BACK_OFF (15 * SECOND)
#define LAST_CHANCE (5 * SECOND)
#define MAX_AGE (24 * 3600 * SECOND)
#define MAX_STRIKES 5
#define MAX_UNEXPLAINED_FAILURES 10
#define LOG_INTERVAL (60 * SECOND)

struct pusher {
	const struct push_protocol *protocol;
	struct push_client *client;
	log_function *log;
	struct encoding encoding;
	struct series_limit *series;
	GThread *thread;
	GMutex lock; /* over all that follows */
	GCond changed;
	_Atomic uint64_t deadline;
	struct spool spool;
	struct push_counters counters;
	uint64_t accepted_at;
	uint64_t back_off;
	uint64_t retry_at;
	uint64_t quiet_until;	    /* by Retry-After, which holds even when the agent stops */
	uint64_t failure_logged_at; /* 0 while all is well */
	uint64_t drop_logged_at;
	uint64_t drops_logged;
	uint64_t memory_logged_at;
	uint64_t remark_logged_at;
	bool is_in_memory;
};

struct pusher *pusher_new(struct push_client *client, const struct push_options *options,
			  log_function *log, GError **error)
{
	struct pusher *pusher = g_new0(struct pusher, 1);

	pusher->protocol = options->target.protocol;
	pusher->client = client;
	pusher->log = log;
	pusher->encoding = (struct encoding){ .attributes = options->attributes,
					      .is_uncompressed = options->is_uncompressed };
	pusher->series = series_limit_new();
	pusher->deadline = UINT64_MAX;
	g_mutex_init(&pusher->lock);
	g_cond_init(&pusher->changed);
	if (!spool_open(&pusher->spool, pusher->protocol, options->spool, options->max_spool_size,
			error))
		g_clear_pointer(&pusher, pusher_free);
	else if (pusher->spool.left_alone)
		log("warning: %" PRIu64
		    " profiles in the spool are for another kind of server than that of %s, and wait for an agent that pushes to it",
		    pusher->spool.left_alone, pusher->protocol->option);
	return pusher;
}

static bool is_time_to_log(uint64_t *logged_at)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC);

	if (*logged_at && now - *logged_at < LOG_INTERVAL)
		return false;
	*logged_at = now;
	return true;
}

static void back_off(struct pusher *pusher, const char *reason)
{
	pusher->back_off = CLAMP(2 * pusher->back_off, FIRST_BACK_OFF, MAX_BACK_OFF);
	/* The random factor keeps a fleet of agents from coming back all at once. */
	pusher->retry_at = clock_now(CLOCK_MONOTONIC) +
			   (uint64_t)((double)pusher->back_off * g_random_double_range(0.5, 1));
	if (is_time_to_log(&pusher->failure_logged_at))
		pusher->log("warning: cannot push, so profiles wait in the spool: %s", reason);
}

/* A request is at fault only if it keeps failing while others pass. */
static bool is_at_fault(struct pusher *pusher, struct spooled *request)
{
	request->strikes += request->accepted_before != pusher->counters.accepted;
	request->accepted_before = pusher->counters.accepted;
	return request->strikes >= MAX_STRIKES;
}

static bool is_hopeless(struct pusher *pusher, struct spooled *request, enum push_verdict verdict)
{
	if (verdict == PUSH_REJECTED || request->id + MAX_AGE < clock_now(CLOCK_REALTIME))
		return true;
	if (verdict == PUSH_UNEXPLAINED &&
	    ++request->unexplained_failures >= MAX_UNEXPLAINED_FAILURES)
		return true;
	return verdict != PUSH_BUSY && is_at_fault(pusher, request);
}

static void reject(struct pusher *pusher, GList *link, const char *query, const char *reason)
{
	g_autofree char *name =
		pusher->protocol->describe ? pusher->protocol->describe(query) : NULL;

	pusher->log("warning: the server rejected a profile%s%s: %s", name ? " with " : "",
		    name ?: "", reason);
	pusher->counters.rejected++;
	spool_remove(&pusher->spool, link);
}

static void note_success(struct pusher *pusher, enum push_verdict verdict, const char *remark)
{
	if (pusher->failure_logged_at && pusher->back_off > 4 * FIRST_BACK_OFF) {
		pusher->log("pushing works again");
		pusher->failure_logged_at = 0;
	}
	if (remark && is_time_to_log(&pusher->remark_logged_at))
		pusher->log("warning: the server says: %s", remark);
	pusher->counters.accepted += verdict == PUSH_ACCEPTED;
	pusher->counters.partly_accepted += verdict == PUSH_PARTLY_ACCEPTED;
	pusher->accepted_at = clock_now(CLOCK_MONOTONIC);
	pusher->back_off = 0;
}

static void act_on(struct pusher *pusher, GList *link, enum push_verdict verdict, const char *query,
		   const char *reason)
{
	struct spooled *request = link->data;

	if (verdict == PUSH_ACCEPTED || verdict == PUSH_PARTLY_ACCEPTED) {
		note_success(pusher, verdict, reason);
		spool_remove(&pusher->spool, link);
	} else if (verdict == PUSH_TOO_LARGE) {
		reject(pusher, link, query, reason);
		/* A server that finds everything too large must not be flooded with pieces. */
		back_off(pusher, reason);
	} else if (is_hopeless(pusher, request, verdict)) {
		reject(pusher, link, query, reason);
	} else {
		/* While others pass, a row of refused series must not hold up those behind it. */
		if (!request->failed_at && pusher->counters.accepted &&
		    clock_now(CLOCK_MONOTONIC) - pusher->accepted_at < 4 * MAX_BACK_OFF)
			pusher->back_off = 0;
		back_off(pusher, reason);
		request->failed_at = clock_now(CLOCK_MONOTONIC);
		pusher->counters.retried++;
	}
}

/* Requests that have not been tried go first: even a 429 may be for one series alone. */
static GList *choose_request(const struct spool *spool)
{
	uint64_t earliest = UINT64_MAX;
	GList *chosen = NULL;

	for (GList *link = spool->requests.head; link && earliest; link = link->next) {
		const struct spooled *request = link->data;

		if (request->failed_at < earliest) {
			earliest = request->failed_at;
			chosen = link;
		}
	}
	return chosen;
}

static void add_piece(const char *query, const GString *body, void *spool)
{
	spool_add_piece(spool, query, body);
}

static void send_request(struct pusher *pusher, GList *link)
{
	uint64_t id = ((const struct spooled *)link->data)->id;
	g_autoptr(GError) error = NULL;
	g_autoptr(GBytes) request = spool_read(&pusher->spool, link->data, &error);
	gsize size;

	if (!request && (error->code == G_FILE_ERROR_NOENT || error->code == G_FILE_ERROR_INVAL)) {
		pusher->log("warning: a file in the spool has gone, or is damaged");
		pusher->counters.dropped++;
		spool_remove(&pusher->spool, link);
		return;
	}
	if (!request) {
		act_on(pusher, link, PUSH_BUSY, "", error->message);
		return;
	}

	const char *query = g_bytes_get_data(request, &size);
	size_t body = strlen(query) + 1;

	g_mutex_unlock(&pusher->lock);

	struct push_answer answer = push_client_send(pusher->client, query, query + body,
						     size - body, &pusher->deadline);
	g_autofree char *reason = answer.reason;

	g_mutex_lock(&pusher->lock);
	pusher->quiet_until =
		answer.retry_after ? clock_now(CLOCK_MONOTONIC) + answer.retry_after : 0;
	link = spool_find(&pusher->spool, id);
	if (!link)
		return;
	/* If the agent is killed before the removal, the next one makes the same halves again. */
	if (answer.verdict == PUSH_TOO_LARGE &&
	    pusher->protocol->split(query, query + body, size - body, add_piece, &pusher->spool))
		spool_remove(&pusher->spool, link);
	else
		act_on(pusher, link, answer.verdict, query, reason);
}

static void *run(void *context)
{
	struct pusher *pusher = context;
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pusher->lock);

	for (uint64_t now; (now = clock_now(CLOCK_MONOTONIC)) < pusher->deadline;) {
		bool is_empty = !pusher->spool.requests.head;
		uint64_t next = MAX(pusher->retry_at, pusher->quiet_until);

		if (is_empty && pusher->deadline != UINT64_MAX)
			break;
		if (pusher->quiet_until >= pusher->deadline)
			break;
		if (is_empty)
			g_cond_wait(&pusher->changed, &pusher->lock);
		else if (now < next)
			g_cond_wait_until(&pusher->changed, &pusher->lock,
					  g_get_monotonic_time() +
						  (gint64)((MIN(next, pusher->deadline) - now) /
							   MICROSECOND) +
						  1);
		else
			send_request(pusher, choose_request(&pusher->spool));
	}
	return NULL;
}

void pusher_start(struct pusher *pusher)
{
	pusher->thread = g_thread_new("jitprof-push", run, pusher);
}

static void log_drops(struct pusher *pusher)
{
	pusher->log("warning: the spool is full, so its %" PRIu64
		    " oldest profiles were dropped; see --spool-size, and its disk's free space",
		    pusher->spool.dropped - pusher->drops_logged);
	pusher->drops_logged = pusher->spool.dropped;
}

static void log_vanished(struct pusher *pusher)
{
	if (pusher->spool.vanished)
		pusher->log("warning: the spool was removed, with %" PRIu64 " profiles in it",
			    pusher->spool.vanished);
	pusher->counters.dropped += pusher->spool.vanished;
	pusher->spool.vanished = 0;
}

static void add_request(const char *query, const GString *body, void *context)
{
	struct pusher *pusher = context;
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pusher->lock);
	g_autoptr(GError) error = NULL;

	if (!spool_add(&pusher->spool, query, body, &error) && !pusher->is_in_memory &&
	    is_time_to_log(&pusher->memory_logged_at))
		pusher->log("warning: profiles wait for the server in memory: %s", error->message);
	pusher->is_in_memory = error;
	log_vanished(pusher);
	if (pusher->spool.dropped > pusher->drops_logged && is_time_to_log(&pusher->drop_logged_at))
		log_drops(pusher);
	g_cond_signal(&pusher->changed);
}

void pusher_add(struct pusher *pusher, struct profile *profile, const GPtrArray *labels)
{
	uint64_t relabelled =
		series_limit_apply(pusher->series, profile, clock_now(CLOCK_MONOTONIC));

	if (relabelled && !pusher->counters.relabelled)
		pusher->log(
			"warning: there are too many services or process names, so some samples are sent under \"" OTHER_SERIES
			"\" or \"renamed\"; name services with OTEL_SERVICE_NAME");
	g_mutex_lock(&pusher->lock);
	pusher->counters.relabelled += relabelled;
	g_mutex_unlock(&pusher->lock);
	pusher->encoding.labels = labels;
	pusher->protocol->encode(profile, &pusher->encoding, add_request, pusher);
}

struct push_counters pusher_counters(struct pusher *pusher)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pusher->lock);
	struct push_counters counters = pusher->counters;

	counters.dropped += pusher->spool.dropped;
	counters.waiting = pusher->spool.requests.length;
	counters.spool_size = pusher->spool.size;
	counters.max_spool_size = pusher->spool.max_size;
	return counters;
}

void pusher_free(struct pusher *pusher)
{
	g_mutex_lock(&pusher->lock);
	pusher->deadline = clock_now(CLOCK_MONOTONIC) + LAST_CHANCE;
	pusher->retry_at = pusher->back_off = 0;
	g_cond_signal(&pusher->changed);
	g_mutex_unlock(&pusher->lock);
	g_clear_pointer(&pusher->thread, g_thread_join);
	spool_flush(&pusher->spool);
	log_vanished(pusher);
	if (pusher->spool.dropped > pusher->drops_logged)
		log_drops(pusher);
	if (pusher->spool.requests.length)
		pusher->log("profiles that wait in the spool for the next start: %u",
			    pusher->spool.requests.length);
	spool_close(&pusher->spool);
	push_client_free(pusher->client);
	series_limit_free(pusher->series);
	g_mutex_clear(&pusher->lock);
	g_cond_clear(&pusher->changed);
	g_free(pusher);
}
