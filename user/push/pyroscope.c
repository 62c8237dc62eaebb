#include "user/push/pyroscope.h"

#include <inttypes.h>

#include "user/format/input_file.h"
#include "user/format/pprof/pprof.h"
#include "user/profile/labels.h"
#include "user/push/gzip.h"

/* Pyroscope's default limits. Its rate limiter never passes more than 2 MiB at once. */
#define MAX_PART_SAMPLES 16000
#define MAX_PART_SIZE MIB
#define MAX_DEPTH 1000
#define MAX_LABEL_SIZE 1024

/*
 * Of a series' profiles with the same millisecond, Pyroscope keeps only one. So each request owns
 * its own millisecond and every Nth after it, up to the next interval, and its halves take turns at
 * those. N is the stride, and is kept in the URL's fragment, which is never sent. Once the
 * interval has no millisecond left, the second half gets a label instead, and so a series of its
 * own.
 */
#define STRIDE_MARK "#stride="
#define PIECE_MARK "%2Cjitprof_piece%3D"
#define END_OF_LABELS "%7D&"
#define SHORTEST_INTERVAL (100 * MILLISECOND)
#define PIECES_WITHOUT_STRIDE 128

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

static bool check_label(const char *key, const char *value, GError **error)
{
	static const char *const taken[] = { "pid",	      "tid",	       "thread", "process",
					     "runtime",	      "container_id",  "cgroup", "state",
					     "pyroscope_spy", "jitprof_piece", NULL };

	if (!g_ascii_isalpha(*key) || key[strspn(key, NAME_CHARACTERS)] ||
	    strlen(key) > MAX_LABEL_SIZE)
		return fail(error,
			    "'%s' is not a label's key; use a letter, then letters, digits and _",
			    key);
	if (g_strv_contains(taken, key))
		return fail(error, "jitprof sets the label %s itself; choose another key", key);
	if (!*value || strpbrk(value, ",{}") || strlen(value) > MAX_LABEL_SIZE ||
	    !g_utf8_validate(value, -1, NULL))
		return fail(
			error,
			"the label %s needs a value of up to 1,024 bytes of UTF-8, with no comma or brace",
			key);
	return true;
}

/* The executable would tell nothing that the process does not. */
static GTree *series_labels(const struct thread *thread, const GPtrArray *given)
{
	/* Kernel threads have a CPU's number after a slash. */
	g_autofree char *process = g_strndup(thread->process, strcspn(thread->process, "/"));
	GTree *labels = labels_split(thread->labels);

	labels_set(labels, LABEL_EXECUTABLE, NULL);
	labels_set(labels, "process", process);
	labels_set(labels, LABEL_CONTAINER_ID, thread->container);
	labels_set(labels, LABEL_SERVICE, thread_service(thread));
	labels_set_all(labels, given);
	return labels;
}

/* There is no escaping, and a comma or a brace would end a value. */
static char *series_of(const struct thread *thread, const GPtrArray *given)
{
	g_autoptr(GTree) labels = series_labels(thread, given);
	GString *name = g_string_new(g_tree_lookup(labels, LABEL_SERVICE) ?: "unknown");
	char separator = '{';

	g_strcanon(name->str, NAME_CHARACTERS "-./", '_');
	labels_set(labels, LABEL_SERVICE, NULL);
	FOR_EACH_LABEL (label, labels) {
		g_string_append_printf(name, "%c%s=%s", separator,
				       (const char *)g_tree_node_key(label),
				       g_strdelimit(g_tree_node_value(label), ",{}", '_'));
		separator = ',';
	}
	return g_string_free(g_string_append(name, separator == '{' ? "{}" : "}"), FALSE);
}

static void free_samples(void *samples)
{
	intern_table_clear(samples);
	g_free(samples);
}

static struct intern_table *samples_of(GHashTable *all, const struct thread *thread,
				       const GPtrArray *labels)
{
	g_autofree char *series = series_of(thread, labels);
	struct intern_table *samples = g_hash_table_lookup(all, series);

	if (samples)
		return samples;
	samples = g_new(struct intern_table, 1);
	intern_table_init(samples, sizeof(struct sample), offsetof(struct sample, count));
	g_hash_table_insert(all, g_steal_pointer(&series), samples);
	return samples;
}

/* Within a series, only its state tells one thread from another. */
static GHashTable *group_samples(struct profile *profile, const GPtrArray *labels)
{
	GHashTable *all = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_samples);
	g_autofree struct intern_table **by_thread =
		g_new0(struct intern_table *, intern_table_count(&profile->threads) + 1);

	for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
		struct sample sample = *profile_sample(profile, i);
		const struct thread *thread = profile_thread(profile, sample.thread);
		struct intern_table **samples = &by_thread[sample.thread];

		if (!*samples)
			*samples = samples_of(all, thread, labels);
		sample.thread =
			profile_add_thread(profile, (struct thread){ .state = thread->state });
		samples_add(*samples, sample);
	}
	return all;
}

static void free_body(void *body)
{
	g_string_free(body, TRUE);
}

static GPtrArray *write_parts(const struct profile *profile, const struct intern_table *samples,
			      uint32_t truncated)
{
	GPtrArray *bodies = g_ptr_array_new_with_free_func(free_body);

	for (uint32_t done = 0; done < intern_table_count(samples);) {
		GString *body = g_string_new(NULL);
		struct pprof_part part = {
			.samples = intern_table_at(samples, done),
			.count = MIN(intern_table_count(samples) - done, MAX_PART_SAMPLES),
			.started_at = profile->started_at + bodies->len * MILLISECOND,
			.max_size = MAX_PART_SIZE,
			.max_depth = MAX_DEPTH,
			.truncated = truncated,
		};

		done += (uint32_t)pprof_write_part(profile, &part, body);
		g_ptr_array_add(bodies, body);
	}
	return bodies;
}

static void encode(struct profile *profile, const struct encoding *encoding, request_visitor *visit,
		   void *context)
{
	g_autoptr(GHashTable) all = group_samples(profile, encoding->labels);
	uint32_t truncated = profile_add_marker(profile, TRUNCATED_NAME);
	GHashTableIter iterator;
	struct intern_table *samples;
	const char *series;

	g_hash_table_iter_init(&iterator, all);
	while (g_hash_table_iter_next(&iterator, (void **)&series, (void **)&samples)) {
		g_autoptr(GPtrArray) bodies = write_parts(profile, samples, truncated);
		g_autofree char *name = g_uri_escape_string(series, NULL, FALSE);
		g_autofree char *query = g_strdup_printf(
			"name=%s&from=%" PRIu64 "&until=%" PRIu64
			"&format=pprof&spyName=jitprof" STRIDE_MARK "%u",
			name, profile->started_at / SECOND,
			(profile->started_at + profile->duration) / SECOND, bodies->len);

		for (guint i = 0; i < bodies->len; i++)
			visit(query, bodies->pdata[i], context);
	}
}

/* A request that 0.1.0 spooled has none, so room is left for other parts of its series. */
static uint64_t stride_of(const char *query, uint64_t milliseconds)
{
	const char *mark = strstr(query, STRIDE_MARK);

	return MAX(mark ? g_ascii_strtoull(mark + strlen(STRIDE_MARK), NULL, 10)
			: milliseconds / PIECES_WITHOUT_STRIDE,
		   1);
}

/* Each split adds another stride to the label's number, so no two pieces have the same. */
static void add_to_piece_label(GString *query, uint64_t stride)
{
	const char *end = strstr(query->str, END_OF_LABELS);
	const char *mark = strstr(query->str, PIECE_MARK);

	if (!end)
		return;

	bool has_label = mark && mark < end;
	uint64_t number = has_label ? g_ascii_strtoull(mark + strlen(PIECE_MARK), NULL, 10) : 0;
	g_autofree char *label = g_strdup_printf("%s%" PRIu64, PIECE_MARK, number + stride);
	gssize start = (has_label ? mark : end) - query->str;

	g_string_erase(query, start, end - query->str - start);
	g_string_insert(query, start, label);
}

/* The body may be all that is left of its profile. Returns NULL if it is damaged. */
static struct profile *read_body(const void *body, size_t size)
{
	g_autoptr(GBytes) bytes = gzip_unpack(body, size);
	struct profile *profile = NULL;

	if (bytes)
		input_parse(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), &profile, NULL);
	return profile;
}

static void write_half(const struct profile *profile, bool is_second, uint64_t delay, GString *out)
{
	uint32_t middle = profile_sample_count(profile) / 2;
	struct pprof_part part = {
		.samples = profile_sample(profile, is_second ? middle : 0),
		.count = is_second ? profile_sample_count(profile) - middle : middle,
		.started_at = profile->started_at + delay,
		.max_size = SIZE_MAX,
	};

	pprof_write_part(profile, &part, g_string_truncate(out, 0));
}

/* Neither half may look like a repeat of any other request. */
static bool split(const char *query, const void *body, size_t size, request_visitor *visit,
		  void *context)
{
	g_autoptr(profile_t) profile = read_body(body, size);

	if (!profile || profile_sample_count(profile) < 2)
		return false;

	uint64_t milliseconds = MAX(profile->duration, SHORTEST_INTERVAL) / MILLISECOND;
	uint64_t stride = stride_of(query, milliseconds);
	/* A request starts less than a stride into its interval. */
	bool has_room = stride <= milliseconds / 2;
	g_autoptr(GString) new_query = g_string_new_len(query, (gssize)strcspn(query, "#"));
	g_autoptr(GString) piece = g_string_new(NULL);

	g_string_append_printf(new_query, STRIDE_MARK "%" PRIu64, 2 * stride);
	write_half(profile, false, 0, piece);
	visit(new_query->str, piece, context);
	if (!has_room)
		add_to_piece_label(new_query, stride);
	write_half(profile, true, has_room ? stride * MILLISECOND : 0, piece);
	visit(new_query->str, piece, context);
	return true;
}

/* Pyroscope answers 422 to its own failures too, and before 2.2 to a rate limit. */
static enum push_verdict judge(long status, const GString *body, char **message G_GNUC_UNUSED)
{
	const char *answer = body->str;

	if (status / 100 == 2)
		return PUSH_ACCEPTED;
	if (status == 422 && strstr(answer, "invalid_argument"))
		return PUSH_REJECTED;
	if (status == 408 || status == 429 || (status >= 502 && status <= 504) ||
	    (status == 422 &&
	     (strstr(answer, "resource_exhausted") || strstr(answer, "navailable"))))
		return PUSH_BUSY;
	if (status == 422 && strstr(answer, "pushing IngestInput"))
		return PUSH_TROUBLE;
	if (status == 422)
		return strstr(answer, "parsing IngestInput") ? PUSH_REJECTED : PUSH_UNEXPLAINED;
	if (status == 413)
		return PUSH_TOO_LARGE;
	return status == 400 || status == 415 ? PUSH_REJECTED : PUSH_TROUBLE;
}

/* The query starts with the name of the series. */
static char *describe(const char *query)
{
	return g_uri_unescape_segment(query, strchrnul(query, '&'), NULL);
}

const struct push_protocol pyroscope_protocol = {
	.name = "pyroscope",
	.option = "--push",
	.path = "/ingest",
	.content_type = "application/octet-stream",
	.example_url = "https://pyroscope:4040",
	.owns_unmarked_requests = true,
	.check_label = check_label,
	.encode = encode,
	.judge = judge,
	.split = split,
	.describe = describe,
};
