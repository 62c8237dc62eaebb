/* Small files that stand for huge profiles, and large ones that must still open. */
#include <unistd.h>
#include <zlib.h>

#include "tests/unit/format/pprof_bytes.h"
#include "tests/unit/profile/profiles.h"
#include "user/format/asm/listing.h"
#include "user/format/input_file.h"
#include "user/format/pprof/pprof.h"
#include "user/format/view_limits.h"
#include "user/profile/call_tree.h"
#include "user/profile/code_versions.h"

static struct profile *load(int fd, GError **error)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

	return input_file_load(path, error);
}

static struct profile *load_packed(const GString *file, GError **error)
{
	autoclose int fd = text_file("");
	gzFile packed = gzdopen(dup(fd), "wb4");

	ck_assert_int_eq(gzwrite(packed, file->str, (unsigned int)file->len), file->len);
	gzclose(packed);
	return load(fd, error);
}

static void put_empty_fields(GString *file)
{
	for (size_t i = 0; i < 2000000; i++)
		put_head(file, STRING, 0);
}

static void put_empty_labels(GString *file)
{
	g_autoptr(GString) sample = g_string_new("\x10\x01");

	for (size_t i = 0; i < 1000000; i++)
		put_head(sample, 3, 0);
	put_message(file, SAMPLE, sample);
}

static void put_empty_versions(GString *file)
{
	g_autoptr(GString) extras = g_string_new(NULL);

	for (size_t i = 0; i < 4000000; i++)
		put_head(extras, 8, 0);
	put_message(file, EXTRAS, extras);
}

/* They count from 2, and are all in the first function. */
static void put_locations(GString *file, size_t count)
{
	g_autoptr(GString) location = g_string_new(NULL);

	for (size_t id = 2; id < count + 2; id++) {
		put_number_field(location, 1, id);
		put_field(location, 4, "\x08\x01", "", 0);
		put_message(file, LOCATION, location);
	}
}

/* Each has the first location `depth` times, under a root of its own. */
static void put_stacks(GString *file, size_t count, size_t depth)
{
	g_autoptr(GString) sample = g_string_new(NULL);

	put_locations(file, count);
	for (size_t i = 0; i < count; i++) {
		put_field(sample, 1, "", "\x01", depth);
		put_number_field(sample, 1, i + 2);
		put_number_field(sample, 2, 1);
		put_message(file, SAMPLE, sample);
	}
}

static void put_deep_stacks(GString *file)
{
	put_stacks(file, 400, 65000);
}

static void put_uses_of_a_long_name(GString *file)
{
	for (size_t i = 0; i < 100; i++) {
		g_autoptr(GString) location = g_string_new(NULL);

		put_number_field(location, 1, i + 2);
		for (size_t line = 0; line < 1024; line++)
			put_field(location, 4, "\x08\x01", "", 0);
		put_message(file, LOCATION, location);
	}
}

static void put_long_timeline(GString *file)
{
	g_autoptr(GString) series = g_string_new(NULL);
	g_autoptr(GString) extras = g_string_new(NULL);

	put_field(series, 3, "", "\x01", 5000000);
	put_field(series, 4, "", "\x01", 5000000);
	put_message(extras, 7, series);
	put_message(file, EXTRAS, extras);
}

static void put_many_times(GString *file)
{
	g_autoptr(GString) times = g_string_new(NULL);
	g_autoptr(GString) extras = g_string_new(NULL);

	put_field(times, 1, "", "\x01", 5000000);
	put_field(times, 2, "", "\x02", 5000000);
	put_message(extras, 10, times);
	put_message(file, EXTRAS, extras);
}

static void put_much_code(GString *file)
{
	g_autoptr(GString) version = g_string_new(NULL);
	g_autoptr(GString) extras = g_string_new(NULL);

	for (size_t i = 0; i < 8; i++) {
		put_number_field(version, 1, i);
		put_number_field(version, 2, MIB);
		put_number_field(version, 3, 1);
		put_field(version, 4, "", "\x90", MIB);
		put_message(extras, 8, version);
	}
	put_message(file, EXTRAS, extras);
}

static void put_deep_folded_stacks(GString *file)
{
	g_autofree char *frames = repeated(";f", 65000);

	g_string_truncate(file, 0);
	for (int i = 0; i < 400; i++)
		g_string_append_printf(file, "app;%d%s 1\n", i, frames);
}

TEST_ROUNDS(a_file_that_is_made_to_expand_is_refused, 9)
{
	static void (*const makers[])(GString *) = {
		put_empty_fields, put_empty_labels,	   put_empty_versions,
		put_deep_stacks,  put_uses_of_a_long_name, put_long_timeline,
		put_much_code,	  put_deep_folded_stacks,  put_many_times,
	};
	g_autoptr(GString) file = pprof_of((struct pprof_shape){ 1, 16 * KIB, 1, 1 });
	g_autoptr(GError) error = NULL;

	makers[round](file);
	ck_assert_ptr_null(load_packed(file, &error));
	assert_contains(error->message, "expands far more");
}

/* Round 0 has inlined functions, round 1 threads, and round 2 a long name. */
TEST_ROUNDS(a_view_that_is_out_of_proportion_is_refused, 3)
{
	static const struct pprof_shape shapes[] = { { 1, 1, 1024, 1 },
						     { 1, 1, 1, 65536 },
						     { 1, 16 * KIB, 1, 65536 } };
	g_autoptr(GString) file = pprof_of(shapes[round]);

	put_stacks(file, round ? 0 : 1000, 63);

	g_autoptr(profile_t) profile = load_packed(file, NULL);
	struct sample sample = *profile_sample(profile, 0);

	for (uint32_t pid = 1; round == 1 && pid < 1000; pid++) {
		sample.thread = add_process(profile, pid, "app");
		profile_add_sample(profile, sample);
	}
	ck_assert_int_eq(check_tree_size(profile, 0, NULL), round != 0);
	ck_assert_int_eq(check_tree_size(profile, SPLIT_PID, NULL), round == 2);
	if (round)
		ck_assert_int_eq(check_folded_size(profile, 0, NULL), round == 1);
}

TEST(a_listing_does_not_repeat_a_long_name_for_ever)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	g_autofree char *name = repeated("n", 16 * KIB);
	g_autoptr(GByteArray) code = g_byte_array_new();

	add_stack(profile, add_process(profile, 1, "app"), 1, FRAMES("caller"));
	while (code->len < 5000) {
		int32_t distance = 0x10000 - (int32_t)code->len - 5;

		g_byte_array_append(code, (const uint8_t *)"\xe8", 1); /* call 0x10000 */
		g_byte_array_append(code, (const uint8_t *)&distance, sizeof(distance));
	}

	struct code_target target = { .address = 0x10000,
				      .location = profile_add_marker(profile, name) };
	struct code_version *version =
		profile_set_version(profile, 0, (struct code_version){ .size = code->len });

	version->bytes = g_bytes_new(code->data, code->len);
	version->targets = g_array_new(FALSE, FALSE, sizeof(target));
	g_array_append_val(version->targets, target);

	const char *listing = rendered(asm_view, profile, (struct render_options){ 0 });

	ck_assert(contains(listing, name) && contains(listing, "n...\n"));
	ck_assert_uint_lt(strlen(listing), MIB);
}

/* With a hash of their lower halves, this would run out of CPU time. */
TEST(ids_that_differ_only_in_their_upper_half_are_found_at_once)
{
	g_autoptr(GString) file = pprof_of((struct pprof_shape){ 1, 1, 1, 1 });
	g_autoptr(GString) function = g_string_new(NULL);

	for (uint64_t id = 1; id < 400000; id++) {
		put_number_field(function, 1, id << 32);
		put_message(file, FUNCTION, function);
	}

	g_autoptr(profile_t) profile = load_packed(file, NULL);

	ck_assert_ptr_nonnull(profile);
}

static void assert_opens_when_saved(const struct profile *profile)
{
	g_autoptr(GString) file = g_string_new(NULL);

	pprof_write(profile, &(struct render_options){ 0 }, file);

	autoclose int fd = memory_file(file->str, file->len);
	g_autoptr(profile_t) again = load(fd, NULL);

	ck_assert_ptr_nonnull(again);
	ck_assert_uint_eq(profile_sample_count(again), profile_sample_count(profile));
	ck_assert(check_tree_size(again, SPLIT_DETAILS, NULL));
}

TEST(a_million_distinct_stacks_open)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	struct sample sample = { .thread = profile_add_thread(profile, (struct thread){ 0 }),
				 .count = 1 };

	for (uint32_t i = 0; i < 1000; i++)
		profile_add_marker(profile, "function");
	for (uint32_t i = 0; i < 1000000; i++) {
		sample.stack = profile_add_call(
			profile, profile_add_call(profile, EMPTY_STACK, i / 1000), i % 1000);
		profile_add_sample(profile, sample);
	}
	assert_opens_when_saved(profile);
}

/* No real profile packs better than this one. */
TEST(deep_recursion_as_it_is_saved_opens)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	uint32_t location = profile_add_marker(profile, "descend");
	struct sample sample = { .count = 1 };

	for (uint32_t depth = 0; depth < 4096; depth++) {
		sample.stack = profile_add_call(profile, sample.stack, location);
		for (uint32_t pid = 1; pid <= 4; pid++) {
			sample.thread = add_process(profile, pid, "app");
			profile_add_sample(profile, sample);
		}
	}
	assert_opens_when_saved(profile);
}
