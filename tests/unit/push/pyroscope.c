#include <stdio.h>

#include "tests/unit/profile/profiles.h"
#include "user/format/input_file.h"
#include "user/profile/labels.h"
#include "user/push/pyroscope.h"

static void count_request(const char *query G_GNUC_UNUSED, const GString *body G_GNUC_UNUSED,
			  void *count)
{
	++*(unsigned int *)count;
}

TEST(long_names_make_more_parts)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	g_autoptr(GPtrArray) labels = g_ptr_array_new();
	uint32_t thread = add_process(profile, 1, "app");
	unsigned int count = 0;

	for (int i = 0; i < 2500; i++) {
		g_autofree char *name = g_strdup_printf("%01000d", i);

		add_stack(profile, thread, 1, FRAMES(name));
	}
	pyroscope_protocol.encode(profile, &(struct encoding){ .labels = labels }, count_request,
				  &count);
	ck_assert_uint_eq(count, 3);
}

static void keep_name(const char *query, const GString *body G_GNUC_UNUSED, void *name)
{
	g_autofree char *text = pyroscope_protocol.describe(query);

	*(const char **)name = kept(text);
}

TEST(a_series_has_the_labels_of_its_pod_and_those_that_were_given)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	g_autoptr(GPtrArray) given = g_ptr_array_new();
	g_autoptr(GTree) labels = labels_new();
	const char *name = NULL;

	labels_set(labels, "pod", "a,b}");
	labels_set(labels, "node", "found");
	labels_set(labels, "executable", "java");
	g_ptr_array_add(given, "node");
	g_ptr_array_add(given, "given");

	g_autofree char *joined = labels_joined(labels);
	struct thread thread = { .process = "java", .service = "shop/a {b}", .labels = joined };

	add_stack(profile, profile_add_thread(profile, thread), 1, FRAMES("main"));
	pyroscope_protocol.encode(profile, &(struct encoding){ .labels = given }, keep_name, &name);
	ck_assert_str_eq(name, "name=shop/a__b_{node=given,pod=a_b_,process=java}");
}

/* Refuses what is too large, and fails if Pyroscope would take a request for a repeat. */
struct server {
	size_t max_size;
	bool is_from_old_spool;
	GHashTable *keys;
	GHashTable *counts; /* by the leaf's name */
	uint64_t interval_end;
	unsigned int labelled;
};

static void count_leaves(struct server *server, const struct profile *piece)
{
	for (uint32_t i = 0; i < profile_sample_count(piece); i++) {
		const struct sample *sample = profile_sample(piece, i);
		const struct location *leaf =
			profile_location(piece, profile_stack(piece, sample->stack)->location);
		const char *name =
			profile_function(piece, profile_lines(piece, leaf)->function)->name;

		require(g_hash_table_insert(server->counts, g_strdup(name),
					    GSIZE_TO_POINTER(sample->count)),
			"%s came twice", name);
	}
}

static void receive(const char *query, const GString *body, void *context)
{
	struct server *server = context;
	g_autofree char *sent = g_strndup(query, strcspn(query, "#"));

	if (body->len > server->max_size) {
		require(pyroscope_protocol.split(query, body->str, body->len, receive, server),
			"cannot split %zu bytes", body->len);
		return;
	}

	autoclose int fd = memory_file(body->str, body->len);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autoptr(profile_t) piece = NULL;

	require(input_file_read(path, &piece, NULL), "a bad piece");
	require(piece->started_at < server->interval_end, "a piece in the next interval");
	require(g_hash_table_add(server->keys, g_strdup_printf("%s %" G_GUINT64_FORMAT, sent,
							       piece->started_at / MILLISECOND)),
		"a repeat of %s", sent);
	server->labelled += contains(sent, "jitprof_piece");
	count_leaves(server, piece);
}

static void receive_from_spool(const char *query, const GString *body, void *context)
{
	const struct server *server = context;
	g_autofree char *old = g_strndup(query, strcspn(query, "#"));

	receive(server->is_from_old_spool ? old : query, body, context);
}

/* The series has three parts before any is refused. */
TEST_ROUNDS(halves_have_each_sample_once_and_look_like_no_repeat, 3)
{
	enum {
		DEFAULT_INTERVAL,
		OLD_SPOOL,
		SHORT_INTERVAL,
		STACKS = 2500
	};
	g_autoptr(profile_t) profile = cpu_profile_new();
	g_autoptr(GPtrArray) labels = g_ptr_array_new();
	g_autoptr(GHashTable) keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	uint32_t thread = add_process(profile, 1, "app");

	profile->started_at = 1900000000 * SECOND;
	profile->duration = round == SHORT_INTERVAL ? 100 * MILLISECOND : 10 * SECOND;

	struct server server = { .max_size = round == SHORT_INTERVAL ? 400 : 1500,
				 .is_from_old_spool = round == OLD_SPOOL,
				 .keys = keys,
				 .counts = counts,
				 .interval_end = profile->started_at + profile->duration };

	for (unsigned int i = 1; i <= STACKS; i++) {
		g_autofree char *name = g_strdup_printf("%01000u", i);

		add_stack(profile, thread, i, FRAMES("main", name));
	}
	pyroscope_protocol.encode(profile, &(struct encoding){ .labels = labels },
				  receive_from_spool, &server);
	ck_assert_uint_eq(g_hash_table_size(counts), STACKS);
	for (unsigned int i = 1; i <= STACKS; i++) {
		g_autofree char *name = g_strdup_printf("%01000u", i);

		require(GPOINTER_TO_SIZE(g_hash_table_lookup(counts, name)) == i, "stack %u", i);
	}
	ck_assert_uint_gt(g_hash_table_size(keys), 20);
	ck_assert((server.labelled > 0) == (round == SHORT_INTERVAL));
}

TEST(a_damaged_request_is_not_split)
{
	unsigned int count = 0;

	ck_assert(!pyroscope_protocol.split("name=a", "\x1f\x8b\x08", 3, count_request, &count));
	ck_assert_uint_eq(count, 0);
}

static void merge_piece(const char *query G_GNUC_UNUSED, const GString *body, void *merged)
{
	g_autofree char *directory = g_dir_make_tmp(NULL, NULL);
	g_autofree char *path = g_build_filename(directory, "piece", NULL);

	ck_assert(g_file_set_contents(path, body->str, (gssize)body->len, NULL));
	ck_assert(input_file_read(path, merged, NULL));
	ck_assert(!remove(path) && !remove(directory));
}

static void split_once(const char *query, const GString *body, void *merged)
{
	ck_assert(pyroscope_protocol.split(query, body->str, body->len, merge_piece, merged));
}

TEST(halves_keep_every_column_and_state)
{
	struct value_columns columns = { .type = "alloc_space",
					 .unit = "bytes",
					 .objects_type = "alloc_objects" };
	g_autoptr(profile_t) profile = profile_new_with_columns(&columns);
	g_autoptr(profile_t) merged = NULL;
	g_autoptr(GPtrArray) labels = g_ptr_array_new();
	uint32_t stack = profile_add_call(profile, EMPTY_STACK, profile_add_marker(profile, "f"));

	for (uint64_t i = 1; i <= 2; i++) {
		struct thread thread = { .process = "app", .state = i == 1 ? "running" : "io" };

		profile_add_sample(profile,
				   (struct sample){ .stack = stack,
						    .thread = profile_add_thread(profile, thread),
						    .count = 1,
						    .value = 100 * i,
						    .objects = 7 * i });
	}
	pyroscope_protocol.encode(profile, &(struct encoding){ .labels = labels }, split_once,
				  &merged);
	ck_assert_str_eq(merged->value_type, "alloc_space");
	ck_assert_uint_eq(merged->sums.value, 300);
	ck_assert_uint_eq(merged->sums.objects, 21);
	ck_assert_str_eq(profile_thread(merged, profile_sample(merged, 1)->thread)->state, "io");
}
