#include "user/push/pprof_halves.h"

#define ZLIB_CONST
#include <zlib.h>

#include "profile.pb-c.h"

#define GZIP_WINDOW_BITS (15 + 16)
#define GZIP_MEMORY_LEVEL 8
#define MAX_UNPACKED_SIZE (16 * MIB)

struct pprof_halves {
	GByteArray *bytes;
	uint64_t duration;
};

/* What the samples of one half refer to. */
struct used {
	const Pprof__Profile *profile;
	GHashTable *locations; /* sets of ids */
	GHashTable *functions;
	GHashTable *mappings;
	GArray *strings;
	int64_t *string_numbers; /* the new ones by the old; 0 until it is used */
};

static GByteArray *gunzip(const void *bytes, size_t size)
{
	z_stream stream = { .next_in = bytes, .avail_in = (uInt)size };
	int status = inflateInit2(&stream, GZIP_WINDOW_BITS);
	g_autoptr(GByteArray) out = g_byte_array_new();

	while (status == Z_OK && out->len <= MAX_UNPACKED_SIZE) {
		uint8_t chunk[16 * KIB];

		stream.next_out = chunk;
		stream.avail_out = sizeof(chunk);
		status = inflate(&stream, Z_NO_FLUSH);
		g_byte_array_append(out, chunk, (guint)sizeof(chunk) - stream.avail_out);
	}
	inflateEnd(&stream);
	return status == Z_STREAM_END ? g_steal_pointer(&out) : NULL;
}

static void write_packed(const Pprof__Profile *profile, GString *out)
{
	size_t size = pprof__profile__get_packed_size(profile);
	g_autofree uint8_t *bytes = g_malloc(size);
	z_stream stream = { .next_in = bytes,
			    .avail_in = (uInt)pprof__profile__pack(profile, bytes) };

	deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
		     GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
	g_string_set_size(out, deflateBound(&stream, size));
	stream.next_out = (Bytef *)out->str;
	stream.avail_out = (uInt)out->len;
	deflate(&stream, Z_FINISH);
	g_string_truncate(out, stream.total_out);
	deflateEnd(&stream);
}

struct pprof_halves *pprof_halves_new(const void *body, size_t size)
{
	g_autoptr(GByteArray) bytes = gunzip(body, size);
	Pprof__Profile *profile =
		bytes ? pprof__profile__unpack(NULL, bytes->len, bytes->data) : NULL;
	struct pprof_halves *halves = NULL;

	if (!profile)
		return NULL;
	if (profile->n_sample >= 2) {
		halves = g_new(struct pprof_halves, 1);
		halves->bytes = g_steal_pointer(&bytes);
		halves->duration = (uint64_t)profile->duration_nanos;
	}
	pprof__profile__free_unpacked(profile, NULL);
	return halves;
}

void pprof_halves_free(struct pprof_halves *halves)
{
	g_byte_array_unref(halves->bytes);
	g_free(halves);
}

uint64_t pprof_halves_duration(const struct pprof_halves *halves)
{
	return halves->duration;
}

static void use_string(struct used *used, int64_t *number)
{
	if (*number <= 0 || (uint64_t)*number >= used->profile->n_string_table) {
		*number = 0;
		return;
	}
	if (!used->string_numbers[*number]) {
		used->string_numbers[*number] = used->strings->len;
		g_array_append_val(used->strings, used->profile->string_table[*number]);
	}
	*number = used->string_numbers[*number];
}

static void use_type(struct used *used, Pprof__ValueType *type)
{
	use_string(used, &type->type);
	use_string(used, &type->unit);
}

static void use_sample(struct used *used, Pprof__Sample *sample)
{
	for (size_t i = 0; i < sample->n_location_id; i++)
		g_hash_table_add(used->locations, &sample->location_id[i]);
	for (size_t i = 0; i < sample->n_label; i++) {
		use_string(used, &sample->label[i]->key);
		use_string(used, &sample->label[i]->str);
	}
}

/* Each of these moves what is used to the front, so that all can still be freed, and counts it. */
#define MOVE_TO_FRONT(array, index, count)                                                         \
	do {                                                                                       \
		void *moved = (array)[index];                                                      \
		(array)[index] = (array)[count];                                                   \
		(array)[(count)++] = moved;                                                        \
	} while (0)

static size_t use_locations(struct used *used)
{
	size_t count = 0;

	for (size_t i = 0; i < used->profile->n_location; i++) {
		Pprof__Location *location = used->profile->location[i];

		if (!g_hash_table_contains(used->locations, &location->id))
			continue;
		g_hash_table_add(used->mappings, &location->mapping_id);
		for (size_t j = 0; j < location->n_line; j++)
			g_hash_table_add(used->functions, &location->line[j]->function_id);
		MOVE_TO_FRONT(used->profile->location, i, count);
	}
	return count;
}

static size_t use_functions(struct used *used)
{
	size_t count = 0;

	for (size_t i = 0; i < used->profile->n_function; i++) {
		Pprof__Function *function = used->profile->function[i];

		if (!g_hash_table_contains(used->functions, &function->id))
			continue;
		use_string(used, &function->name);
		use_string(used, &function->system_name);
		use_string(used, &function->filename);
		MOVE_TO_FRONT(used->profile->function, i, count);
	}
	return count;
}

static size_t use_mappings(struct used *used)
{
	size_t count = 0;

	for (size_t i = 0; i < used->profile->n_mapping; i++) {
		Pprof__Mapping *mapping = used->profile->mapping[i];

		if (!g_hash_table_contains(used->mappings, &mapping->id))
			continue;
		use_string(used, &mapping->filename);
		use_string(used, &mapping->build_id);
		MOVE_TO_FRONT(used->profile->mapping, i, count);
	}
	return count;
}

/* The piece shares its arrays with the profile. */
static void write_piece(const Pprof__Profile *profile, Pprof__Profile *piece, GString *out)
{
	g_autoptr(GHashTable) locations = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_autoptr(GHashTable) functions = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_autoptr(GHashTable) mappings = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_autoptr(GArray) strings = g_array_new(FALSE, TRUE, sizeof(ProtobufCBinaryData));
	g_autofree int64_t *string_numbers = g_new0(int64_t, profile->n_string_table + 1);
	struct used used = { .profile = profile,
			     .locations = locations,
			     .functions = functions,
			     .mappings = mappings,
			     .strings = g_array_set_size(strings, 1),
			     .string_numbers = string_numbers };

	for (size_t i = 0; i < piece->n_sample_type; i++)
		use_type(&used, piece->sample_type[i]);
	if (piece->period_type)
		use_type(&used, piece->period_type);
	for (size_t i = 0; i < piece->n_sample; i++)
		use_sample(&used, piece->sample[i]);
	piece->n_location = use_locations(&used);
	piece->n_function = use_functions(&used);
	piece->n_mapping = use_mappings(&used);
	piece->n_string_table = strings->len;
	piece->string_table = (ProtobufCBinaryData *)strings->data;
	write_packed(piece, out);
}

void pprof_halves_write(const struct pprof_halves *halves, size_t half, uint64_t delay,
			GString *out)
{
	/* Strings are numbered anew in place, so each half needs a copy of its own. */
	Pprof__Profile *profile =
		pprof__profile__unpack(NULL, halves->bytes->len, halves->bytes->data);
	Pprof__Profile piece = *profile;
	size_t middle = profile->n_sample / 2;

	piece.sample += half ? middle : 0;
	piece.n_sample = half ? profile->n_sample - middle : middle;
	piece.time_nanos = (int64_t)((uint64_t)profile->time_nanos + delay);
	write_piece(profile, &piece, out);
	pprof__profile__free_unpacked(profile, NULL);
}
