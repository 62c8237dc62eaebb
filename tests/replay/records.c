#include "tests/replay/records.h"

#include "resolve/base/byte_reader.h"
#include "user/record/record_decoder.h"

/* The changes and the records follow. */
struct saved_batch {
	uint64_t time;
	uint32_t header_size;
	uint32_t change_count;
	uint32_t record_count;
	uint16_t changes_were_lost;
	uint16_t is_partial;
};

/* Each block stays aligned, so that the pruner finds the addresses in it. */
static void put_block(GByteArray *out, const void *bytes, uint64_t size)
{
	static const uint8_t padding[sizeof(uint64_t)];

	g_byte_array_append(out, (const uint8_t *)&size, sizeof(size));
	g_byte_array_append(out, bytes, (guint)size);
	g_byte_array_append(out, padding, -size % sizeof(padding));
}

static void *take_block(struct byte_reader *reader)
{
	uint64_t size = byte_reader_unsigned(reader, sizeof(size));
	const void *bytes = byte_reader_take(reader, size);

	byte_reader_take(reader, -size % sizeof(uint64_t));
	if (reader->failed)
		g_error("a batch of the fixture is cut short");
	return g_memdup2(bytes, size);
}

static void translate_stamps(struct record *record, GHashTable *table_ids)
{
	struct table_stamp *stamps[] = { &record->stamp, &record->fork_stamp };

	for (size_t i = 0; i < G_N_ELEMENTS(stamps); i++)
		stamps[i]->table_id = GPOINTER_TO_SIZE(
			g_hash_table_lookup(table_ids, GSIZE_TO_POINTER(stamps[i]->table_id)));
}

static void put_record(GByteArray *out, const struct record *record, GHashTable *table_ids)
{
	g_autofree struct record *copy = g_memdup2(record, record->size);

	translate_stamps(copy, table_ids);
	put_block(out, copy, copy->size);
}

GByteArray *batch_encode(const struct capture_batch *batch, GHashTable *table_ids)
{
	GByteArray *out = g_byte_array_new();
	struct saved_batch saved = {
		.time = batch->time,
		.header_size = sizeof(struct record),
		.change_count = batch->changes->len,
		.record_count = batch->records->len,
		.changes_were_lost = batch->changes_were_lost,
		.is_partial = batch->is_partial,
	};

	put_block(out, &saved, sizeof(saved));
	for (guint i = 0; i < batch->changes->len; i++) {
		const struct process_change *change = batch->changes->pdata[i];
		const char *path = change->type == CHANGE_MAPPING ? change->path : "";
		size_t size = sizeof(*change) + strlen(path) + 1;
		g_autofree struct process_change *copy = g_malloc0(size);

		memcpy(copy, change, offsetof(struct process_change, path));
		memcpy(copy->path, path, strlen(path) + 1);
		put_block(out, copy, size);
	}
	for (guint i = 0; i < batch->records->len; i++)
		put_record(out, batch->records->pdata[i], table_ids);
	return out;
}

struct capture_batch *batch_decode(const uint8_t *bytes, size_t size, GHashTable *table_ids)
{
	struct byte_reader reader = { .bytes = bytes, .size = size };
	g_autofree struct saved_batch *saved = take_block(&reader);
	struct capture_batch *batch = g_new(struct capture_batch, 1);

	if (saved->header_size != sizeof(struct record))
		g_error("the fixture has records of another layout; see docs/internals/testing.md");
	*batch = (struct capture_batch){
		.time = saved->time,
		.changes = g_ptr_array_new_with_free_func(g_free),
		.records = g_ptr_array_new_with_free_func(g_free),
		.changes_were_lost = saved->changes_were_lost,
		.is_partial = saved->is_partial,
		.size = size,
	};
	for (uint32_t i = 0; i < saved->change_count; i++)
		g_ptr_array_add(batch->changes, take_block(&reader));
	for (uint32_t i = 0; i < saved->record_count; i++) {
		g_ptr_array_add(batch->records, take_block(&reader));
		translate_stamps(batch->records->pdata[i], table_ids);
	}
	return batch;
}

uint64_t settings_table_id(const struct process_settings *settings)
{
	return settings->table_id;
}

uint64_t settings_table_inode(const struct process_settings *settings)
{
	return settings->table_inode;
}

void batch_damage(struct capture_batch *batch, GRand *random)
{
	struct sections sections;

	if (!batch->records->len)
		return;
	record_split(batch->records->pdata[g_rand_int(random) % batch->records->len], &sections);

	uint32_t kind = g_rand_boolean(random) ? SECTION_STACK : g_rand_int(random) % SECTION_KINDS;
	struct bytes section = sections.of[kind];

	if (section.size && kind != SECTION_SOURCE)
		((uint8_t *)section.data)[g_rand_int(random) % section.size] =
			(uint8_t)g_rand_int(random);
}
