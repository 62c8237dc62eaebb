#include "user/push/otlp/otlp.h"

#include "otlp.pb-c.h"
#include "tests/unit/profile/profiles.h"

struct receiver {
	unsigned int requests;
	size_t largest;
	GHashTable *totals; /* by the type of value */
};

static void receive(const char *query G_GNUC_UNUSED, const GString *body, void *context)
{
	Otlp__Request *request = otlp__request__unpack(NULL, body->len, (const uint8_t *)body->str);
	const Otlp__ScopeProfiles *scope = request->resources[0]->scopes[0];
	struct receiver *receiver = context;

	receiver->requests++;
	receiver->largest = MAX(receiver->largest, body->len);
	for (size_t i = 0; i < scope->n_profiles; i++) {
		const Otlp__Profile *profile = scope->profiles[i];
		const char *type = request->dictionary->strings[profile->sample_type->type];
		size_t total = GPOINTER_TO_SIZE(g_hash_table_lookup(receiver->totals, type));

		for (size_t j = 0; j < profile->n_samples; j++)
			total += (size_t)profile->samples[j]->values[0];
		g_hash_table_insert(receiver->totals, g_strdup(type), GSIZE_TO_POINTER(total));
	}
	otlp__request__free_unpacked(request, NULL);
}

TEST(allocations_are_two_profiles_in_requests_that_grpc_can_take)
{
	g_autoptr(profile_t) profile = profile_new(ALLOCATED_BYTES, "bytes");
	g_autoptr(GHashTable) totals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) labels = g_ptr_array_new();
	struct receiver receiver = { .totals = totals };
	struct sample sample = {
		.thread = add_process(profile, 1, "app"), .count = 1, .value = 64, .objects = 2
	};

	for (int i = 0; i < 5000; i++) {
		g_autofree char *name = g_strdup_printf("%01000d", i);

		sample.stack =
			profile_add_call(profile, EMPTY_STACK, profile_add_marker(profile, name));
		profile_add_sample(profile, sample);
	}
	otlp_protocol.encode(profile,
			     &(struct encoding){ .labels = labels, .is_uncompressed = true },
			     receive, &receiver);
	ck_assert_uint_gt(receiver.requests, 1);
	ck_assert_uint_lt(receiver.largest, 4 * MIB);
	ck_assert_uint_eq(GPOINTER_TO_SIZE(g_hash_table_lookup(totals, "alloc_space")), 320000);
	ck_assert_uint_eq(GPOINTER_TO_SIZE(g_hash_table_lookup(totals, "alloc_objects")), 10000);
}
