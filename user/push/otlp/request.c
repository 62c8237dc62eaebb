#include "user/push/otlp/request.h"

#include "user/profile/string_pool.h"
#include "user/push/gzip.h"

#define TRACE_ID_SIZE 16
#define SPAN_ID_SIZE 8
#define PROFILE_ID_SIZE 16
#define FIELD_HEAD_SIZE 3

struct table {
	GHashTable *indices; /* by an element's packed bytes */
	GPtrArray *elements;
};

struct otlp_request {
	struct string_pool strings;
	struct table tables[OTLP_TABLE_COUNT];
	GPtrArray *resources; /* of Otlp__ResourceProfiles, with one scope each */
	Otlp__ScopeProfiles *scope;
	Otlp__Profile *profile;
	size_t size;
};

static void *allocate(void *context G_GNUC_UNUSED, size_t size)
{
	return g_malloc(MAX(size, 1));
}

static void release(void *context G_GNUC_UNUSED, void *memory)
{
	g_free(memory);
}

/* With this, the arrays of a copy can be grown. */
static ProtobufCAllocator allocator = { .alloc = allocate, .free = release };

static void free_message(void *message)
{
	protobuf_c_message_free_unpacked(message, &allocator);
}

static GBytes *packed(const ProtobufCMessage *message)
{
	uint8_t *bytes = g_malloc(protobuf_c_message_get_packed_size(message) + 1);

	return g_bytes_new_take(bytes, protobuf_c_message_pack(message, bytes));
}

static void *copy_of(struct otlp_request *request, const ProtobufCMessage *message)
{
	g_autoptr(GBytes) bytes = packed(message);

	request->size += g_bytes_get_size(bytes) + FIELD_HEAD_SIZE;
	return protobuf_c_message_unpack(message->descriptor, &allocator, g_bytes_get_size(bytes),
					 g_bytes_get_data(bytes, NULL));
}

static guint hash_packed(const void *bytes)
{
	return (guint)hash_bytes(g_bytes_get_data((GBytes *)bytes, NULL),
				 g_bytes_get_size((GBytes *)bytes));
}

int32_t otlp_add(struct otlp_request *request, enum otlp_table table, const void *message)
{
	struct table *into = &request->tables[table];
	g_autoptr(GBytes) bytes = packed(message);
	void *index;

	if (g_hash_table_lookup_extended(into->indices, bytes, NULL, &index))
		return GPOINTER_TO_INT(index);
	g_hash_table_insert(into->indices, g_steal_pointer(&bytes),
			    GUINT_TO_POINTER(into->elements->len));
	g_ptr_array_add(into->elements, copy_of(request, message));
	return (int32_t)into->elements->len - 1;
}

int32_t otlp_add_string(struct otlp_request *request, const char *text)
{
	guint count = request->strings.strings->len;
	uint32_t index = string_pool_number(&request->strings, text, strlen(text));

	request->size += index == count ? strlen(text) + FIELD_HEAD_SIZE : 0;
	return (int32_t)index;
}

struct otlp_request *otlp_request_new(void)
{
	struct otlp_request *request = g_new0(struct otlp_request, 1);

	request->strings = string_pool_new();
	request->resources = g_ptr_array_new_with_free_func(free_message);
	for (size_t i = 0; i < OTLP_TABLE_COUNT; i++)
		request->tables[i] = (struct table){
			.indices = g_hash_table_new_full(hash_packed, g_bytes_equal,
							 (GDestroyNotify)g_bytes_unref, NULL),
			.elements = g_ptr_array_new_with_free_func(free_message),
		};
	otlp_add_string(request, "");
	otlp_add(request, OTLP_MAPPINGS, &(Otlp__Mapping)OTLP__MAPPING__INIT);
	otlp_add(request, OTLP_LOCATIONS, &(Otlp__Location)OTLP__LOCATION__INIT);
	otlp_add(request, OTLP_FUNCTIONS, &(Otlp__Function)OTLP__FUNCTION__INIT);
	otlp_add(request, OTLP_ATTRIBUTES, &(Otlp__Attribute)OTLP__ATTRIBUTE__INIT);
	otlp_add(request, OTLP_STACKS, &(Otlp__Stack)OTLP__STACK__INIT);
	return request;
}

void otlp_request_free(struct otlp_request *request)
{
	for (size_t i = 0; i < OTLP_TABLE_COUNT; i++) {
		g_hash_table_unref(request->tables[i].indices);
		g_ptr_array_unref(request->tables[i].elements);
	}
	string_pool_clear(&request->strings);
	g_ptr_array_unref(request->resources);
	g_free(request);
}

void otlp_begin_resource(struct otlp_request *request, const Otlp__Resource *resource)
{
	Otlp__ResourceProfiles all = OTLP__RESOURCE_PROFILES__INIT;
	Otlp__ScopeProfiles profiles = OTLP__SCOPE_PROFILES__INIT;
	Otlp__Scope scope = OTLP__SCOPE__INIT;

	scope.name = "jitprof";
	scope.version = JITPROF_VERSION;
	profiles.scope = &scope;
	all.resource = (Otlp__Resource *)resource;
	all.n_scopes = 1;
	all.scopes = &(Otlp__ScopeProfiles *){ &profiles };

	Otlp__ResourceProfiles *copy = copy_of(request, &all.base);

	g_ptr_array_add(request->resources, copy);
	request->scope = copy->scopes[0];
}

/* The room doubles whenever the count reaches a power of two. */
static void *with_room(void *array, size_t count)
{
	return count & (count - 1) ? array : g_renew(void *, array, MAX(2 * count, 1));
}

void otlp_begin_profile(struct otlp_request *request, const Otlp__Profile *heading)
{
	Otlp__ScopeProfiles *scope = request->scope;

	request->profile = copy_of(request, &heading->base);
	scope->profiles = with_room(scope->profiles, scope->n_profiles);
	scope->profiles[scope->n_profiles++] = request->profile;
}

void otlp_add_sample(struct otlp_request *request, const Otlp__Sample *sample)
{
	Otlp__Profile *profile = request->profile;

	profile->samples = with_room(profile->samples, profile->n_samples);
	profile->samples[profile->n_samples++] = copy_of(request, &sample->base);
}

size_t otlp_request_size(const struct otlp_request *request)
{
	return request->size;
}

static void add_to_checksum(GChecksum *checksum, const ProtobufCMessage *message)
{
	g_autoptr(GBytes) bytes = packed(message);

	g_checksum_update(checksum, g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes));
}

static void identify(const Otlp__ResourceProfiles *all, const GChecksum *of_dictionary)
{
	for (size_t i = 0; i < all->scopes[0]->n_profiles; i++) {
		Otlp__Profile *profile = all->scopes[0]->profiles[i];
		g_autoptr(GChecksum) checksum = g_checksum_copy(of_dictionary);
		gsize size = PROFILE_ID_SIZE;

		add_to_checksum(checksum, &all->resource->base);
		add_to_checksum(checksum, &profile->base);
		profile->profile_id = (ProtobufCBinaryData){ .len = size, .data = g_malloc(size) };
		g_checksum_get_digest(checksum, profile->profile_id.data, &size);
	}
}

#define SET_TABLE(dictionary, name, array)                                                         \
	((dictionary).n_##name = (array)->len, (dictionary).name = (void *)(array)->pdata)

GString *otlp_request_pack(struct otlp_request *request, bool is_compressed)
{
	static uint8_t zeroes[TRACE_ID_SIZE];
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
	Otlp__Dictionary dictionary = OTLP__DICTIONARY__INIT;
	Otlp__Request whole = OTLP__REQUEST__INIT;
	Otlp__Link no_link = OTLP__LINK__INIT;

	no_link.trace_id = (ProtobufCBinaryData){ .len = TRACE_ID_SIZE, .data = zeroes };
	no_link.span_id = (ProtobufCBinaryData){ .len = SPAN_ID_SIZE, .data = zeroes };
	dictionary.n_links = 1;
	dictionary.links = &(Otlp__Link *){ &no_link };
	SET_TABLE(dictionary, strings, request->strings.strings);
	SET_TABLE(dictionary, mappings, request->tables[OTLP_MAPPINGS].elements);
	SET_TABLE(dictionary, locations, request->tables[OTLP_LOCATIONS].elements);
	SET_TABLE(dictionary, functions, request->tables[OTLP_FUNCTIONS].elements);
	SET_TABLE(dictionary, attributes, request->tables[OTLP_ATTRIBUTES].elements);
	SET_TABLE(dictionary, stacks, request->tables[OTLP_STACKS].elements);
	SET_TABLE(whole, resources, request->resources);
	whole.dictionary = &dictionary;
	add_to_checksum(checksum, &dictionary.base);
	for (size_t i = 0; i < whole.n_resources; i++)
		identify(whole.resources[i], checksum);

	g_autoptr(GBytes) bytes = packed(&whole.base);
	gsize size;
	const char *data = g_bytes_get_data(bytes, &size);

	return is_compressed ? gzip_pack(data, size) : g_string_new_len(data, (gssize)size);
}
