#include "user/metrics/metrics.h"

#include <inttypes.h>
#include <unistd.h>

#include "user/metrics/server.h"
#include "user/profile/summary.h"

/* An interval that is later than this means that the recording is stuck. */
#define MAX_LATENESS (60 * SECOND)

struct runtime_tally {
	struct tally total;
	struct tally last; /* of the last interval */
};

struct metrics {
	struct metrics_server *server;
	struct pusher *pusher;
	uint64_t interval;
	GMutex lock;	      /* over all that follows */
	GHashTable *runtimes; /* of runtime_tally, by interned name; jitprof chooses those names */
	uint64_t intervals;
	uint64_t unsaved;
	struct quality quality;
	uint64_t last_interval_at;
	char *problem;
};

struct metrics *metrics_new(const char *address, uint64_t interval, GError **error)
{
	struct metrics_server *server = metrics_server_new(address, error);

	if (!server)
		return NULL;

	struct metrics *metrics = g_new0(struct metrics, 1);

	metrics->server = server;
	metrics->interval = interval;
	metrics->runtimes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_mutex_init(&metrics->lock);
	return metrics;
}

void metrics_free(struct metrics *metrics)
{
	metrics_server_free(metrics->server);
	g_hash_table_unref(metrics->runtimes);
	g_mutex_clear(&metrics->lock);
	g_free(metrics->problem);
	g_free(metrics);
}

static void add_tally(struct tally *into, const struct tally *from)
{
	into->samples += from->samples;
	into->truncated += from->truncated;
	into->unnamed += from->unnamed;
}

static void add_process(struct metrics *metrics, const struct process_summary *process)
{
	const char *name =
		g_intern_string(*process->thread->runtime ? process->thread->runtime : "native");

	if (!g_hash_table_contains(metrics->runtimes, name))
		g_hash_table_insert(metrics->runtimes, (char *)name,
				    g_new0(struct runtime_tally, 1));

	struct runtime_tally *tally = g_hash_table_lookup(metrics->runtimes, name);

	add_tally(&tally->total, &process->tally);
	add_tally(&tally->last, &process->tally);
}

void metrics_add_interval(struct metrics *metrics, const struct interval_outcome *outcome)
{
	struct summary summary = summary_of(outcome->profile);
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&metrics->lock);

	FOR_EACH_VALUE (struct runtime_tally, tally, metrics->runtimes)
		tally->last = (struct tally){ 0 };
	for (guint i = 0; i < summary.processes->len; i++)
		add_process(metrics, &g_array_index(summary.processes, struct process_summary, i));
	summary_clear(&summary);
	quality_add(&metrics->quality, &outcome->profile->quality);
	metrics->intervals++;
	metrics->unsaved += outcome->is_unsaved;
	metrics->last_interval_at = clock_now(CLOCK_MONOTONIC);
	g_free(metrics->problem);
	metrics->problem = g_strdup(outcome->problem);
}

static void write_heading(GString *out, const char *name, const char *help)
{
	g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
			       g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

/* The key is NULL for a metric without labels. */
static void write_value(GString *out, const char *name, const char *key, const char *label,
			double value)
{
	char number[G_ASCII_DTOSTR_BUF_SIZE];

	g_string_append(out, name);
	if (key)
		g_string_append_printf(out, "{%s=\"%s\"}", key, label);
	g_string_append_printf(out, " %s\n",
			       g_ascii_formatd(number, sizeof(number), "%.15g", value));
}

static void write_metric(GString *out, const char *name, const char *help, double value)
{
	write_heading(out, name, help);
	write_value(out, name, NULL, NULL, value);
}

static double all_samples(const struct runtime_tally *tally)
{
	return (double)tally->total.samples;
}

static double unnamed_samples(const struct runtime_tally *tally)
{
	return (double)tally->total.unnamed;
}

static double truncated_samples(const struct runtime_tally *tally)
{
	return (double)tally->total.truncated;
}

static double unnamed_ratio(const struct runtime_tally *tally)
{
	return percent(tally->last.unnamed, tally->last.samples) / 100;
}

static void write_by_runtime(GString *out, const struct metrics *metrics, const char *name,
			     const char *help, double (*value_of)(const struct runtime_tally *))
{
	const struct runtime_tally *tally;
	GHashTableIter iterator;
	const char *runtime;

	write_heading(out, name, help);
	g_hash_table_iter_init(&iterator, metrics->runtimes);
	while (g_hash_table_iter_next(&iterator, (void **)&runtime, (void **)&tally))
		write_value(out, name, "runtime", runtime, value_of(tally));
}

static void write_recording(GString *out, struct metrics *metrics)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&metrics->lock);

	write_by_runtime(out, metrics, "jitprof_samples_total", "Samples in finished intervals.",
			 all_samples);
	write_by_runtime(out, metrics, "jitprof_unnamed_samples_total",
			 "Samples with a frame that has no name.", unnamed_samples);
	write_by_runtime(out, metrics, "jitprof_truncated_samples_total",
			 "Samples whose stack does not reach its root.", truncated_samples);
	write_by_runtime(out, metrics, "jitprof_unnamed_ratio",
			 "The unnamed share of the last interval's samples.", unnamed_ratio);
	write_metric(out, "jitprof_lost_samples_total", "Samples that were taken and not kept.",
		     (double)metrics->quality.lost);
	write_metric(out, "jitprof_intervals_total", "Finished intervals.",
		     (double)metrics->intervals);
	write_metric(out, "jitprof_unsaved_intervals_total",
		     "Intervals that could not be saved in the directory.",
		     (double)metrics->unsaved);
}

static void write_pushing(GString *out, struct push_counters counters)
{
	const char *name = "jitprof_pushes_total";

	write_heading(out, name, "Attempts to send a request, by their result.");
	write_value(out, name, "result", "accepted", (double)counters.accepted);
	write_value(out, name, "result", "partial", (double)counters.partly_accepted);
	write_value(out, name, "result", "retried", (double)counters.retried);
	write_value(out, name, "result", "rejected", (double)counters.rejected);
	write_metric(out, "jitprof_spool_requests", "Requests that wait for the server.",
		     (double)counters.waiting);
	write_metric(out, "jitprof_spool_bytes", "The size of those requests.",
		     (double)counters.spool_size);
	write_metric(out, "jitprof_spool_limit_bytes", "The size at which the oldest are dropped.",
		     (double)counters.max_spool_size);
	write_metric(out, "jitprof_spool_dropped_requests_total",
		     "Requests that were lost before the server had them.",
		     (double)counters.dropped);
	write_metric(out, "jitprof_relabelled_samples_total",
		     "Samples that were sent with fewer labels, to bound the series.",
		     (double)counters.relabelled);
}

static void write_process(GString *out)
{
	g_autofree char *sizes = NULL;

	write_heading(out, "jitprof_build_info", "The version of the agent.");
	write_value(out, "jitprof_build_info", "version", JITPROF_VERSION, 1);
	write_metric(out, "process_cpu_seconds_total", "The agent's CPU time, without that of BPF.",
		     (double)clock_now(CLOCK_PROCESS_CPUTIME_ID) / SECOND);
	if (g_file_get_contents("/proc/self/statm", &sizes, NULL, NULL))
		write_metric(out, "process_resident_memory_bytes", "The agent's resident memory.",
			     g_ascii_strtod(strchrnul(sizes, ' '), NULL) * getpagesize());
}

/* A server that is down is no fault of the agent's, and a restart would not mend it. */
static unsigned int write_health(GString *out, struct metrics *metrics)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&metrics->lock);
	uint64_t age = clock_now(CLOCK_MONOTONIC) - metrics->last_interval_at;

	if (age > metrics->interval + MAX_LATENESS)
		g_string_printf(out, "no interval has ended for %" PRIu64 " s\n", age / SECOND);
	else if (metrics->problem)
		g_string_printf(out, "%s\n", metrics->problem);
	if (out->len)
		return 503;
	g_string_assign(out, "ok\n");
	return 200;
}

static unsigned int write_page(const char *path, GString *out, void *context)
{
	struct metrics *metrics = context;

	if (!strcmp(path, "/healthz"))
		return write_health(out, metrics);
	if (strcmp(path, "/metrics") != 0) {
		g_string_assign(out, "jitprof serves /metrics and /healthz\n");
		return 404;
	}
	write_recording(out, metrics);
	if (metrics->pusher)
		write_pushing(out, pusher_counters(metrics->pusher));
	write_process(out);
	return 200;
}

void metrics_start(struct metrics *metrics, struct pusher *pusher)
{
	metrics->pusher = pusher;
	metrics->last_interval_at = clock_now(CLOCK_MONOTONIC);
	metrics_server_start(metrics->server, write_page, metrics);
}
