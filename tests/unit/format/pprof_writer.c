#include "tests/unit/format/pprof_message.h"
#include "tests/unit/profile/profiles.h"
#include "user/format/pprof/pprof.h"

static const char *string_of(const Pprof__Profile *parsed, int64_t number)
{
	require((size_t)number < parsed->n_string_table, "no string %ld", number);

	const ProtobufCBinaryData *bytes = &parsed->string_table[number];
	g_autofree char *text = g_strndup(bytes->len ? (char *)bytes->data : "", bytes->len);

	return kept(text);
}

/* Ids count from 1 in the order of the file, which makes them unique too. */
static const Pprof__Function *function_of(const Pprof__Profile *parsed, uint64_t location_id)
{
	require(location_id - 1 < parsed->n_location, "no location %lu", location_id);

	const Pprof__Location *location = parsed->location[location_id - 1];
	uint64_t id = location->line[0]->function_id;

	require(location->id == location_id && location->mapping_id - 1 < parsed->n_mapping &&
			id - 1 < parsed->n_function && parsed->function[id - 1]->id == id,
		"location %lu has a bad id", location_id);
	return parsed->function[id - 1];
}

TEST(an_empty_profile_has_its_types)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	Pprof__Profile *parsed = written_as_pprof(profile);

	ck_assert_str_eq(string_of(parsed, 0), "");
	ck_assert_uint_eq(parsed->n_sample_type, 2);
	ck_assert_str_eq(string_of(parsed, parsed->sample_type[0]->unit), "count");
	ck_assert_str_eq(string_of(parsed, parsed->sample_type[1]->type), "cpu");
	pprof__profile__free_unpacked(parsed, NULL);
}

TEST(names_survive_and_every_string_is_utf8)
{
	g_autoptr(profile_t) profile = cpu_profile_new();

	add_stack(profile, add_process(profile, 7, "cut\xe2\x82"), 3,
		  FRAMES("\xff\xfe", "(A.f(LB;)V)"));

	Pprof__Profile *parsed = written_as_pprof(profile);
	const Pprof__Sample *sample = parsed->sample[0];
	const Pprof__Function *leaf = function_of(parsed, sample->location_id[0]);

	ck_assert_str_eq(string_of(parsed, leaf->name), "(A.f(LB;)V)");
	ck_assert_int_eq(leaf->system_name, 0);
	ck_assert_int_eq(sample->value[1], 3 * TEST_PERIOD);
	ck_assert_str_eq(string_of(parsed, sample->label[0]->key), "pid");
	ck_assert_int_eq(sample->label[0]->num, 7);
	for (size_t i = 0; i < parsed->n_string_table; i++)
		ck_assert(g_utf8_validate(string_of(parsed, (int64_t)i), -1, NULL));
	pprof__profile__free_unpacked(parsed, NULL);
}

TEST(a_profile_of_many_blocks_keeps_every_sample)
{
	const unsigned int count = 3000;
	g_autoptr(profile_t) profile = cpu_profile_new();
	char name[16];

	for (unsigned int i = 1; i <= count; i++) {
		g_snprintf(name, sizeof(name), "%u", i);
		add_stack(profile, add_process(profile, 1, "app"), i, FRAMES("main", name));
	}

	Pprof__Profile *parsed = written_as_pprof(profile);

	ck_assert_uint_eq(parsed->n_sample, count);
	for (unsigned int i = 0; i < count; i++) {
		const Pprof__Sample *sample = parsed->sample[i];
		const char *leaf =
			string_of(parsed, function_of(parsed, sample->location_id[0])->name);

		require(g_ascii_strtoll(leaf, NULL, 10) == sample->value[0], "sample %u", i);
	}
	pprof__profile__free_unpacked(parsed, NULL);
}
