#include "tests/replay/records.h"

#include <malloc.h>

#include "resolve/base/byte_reader.h"

/* The changes, the samples and the repeats follow. */
struct saved_batch {
	uint64_t time;
	struct thread_pass pass;
	uint32_t sample_header_size;
	uint32_t change_count;
	uint32_t sample_count;
	int32_t repeat_count; /* -1 if the batch ends no pass */
	uint32_t changes_were_lost;
	uint32_t is_partial;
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

static size_t payload_size(const struct sample_event *sample)
{
	return sample->used_to - sample->used_from + sample->top_pages * STACK_PAGE_SIZE +
	       sample->probed_frames * sizeof(struct probed_frame) +
	       sample->chain_depth * sizeof(struct chain_link);
}

static void translate_stamps(struct sample_event *sample, GHashTable *table_ids)
{
	struct table_stamp *stamps[] = { &sample->stamp, &sample->fork_stamp };

	for (size_t i = 0; i < G_N_ELEMENTS(stamps); i++)
		stamps[i]->table_id = GPOINTER_TO_SIZE(
			g_hash_table_lookup(table_ids, GSIZE_TO_POINTER(stamps[i]->table_id)));
}

static void put_sample(GByteArray *out, struct sample_event *sample, GHashTable *table_ids)
{
	size_t size = sizeof(*sample) + payload_size(sample);
	g_autofree struct sample_event *copy = g_malloc0(size);
	size_t used = sample->flags & SAMPLE_IS_ALLOCATION
			      ? strnlen(sample->class_name, CLASS_NAME_SIZE)
			      : sample->kernel_depth * sizeof(uint64_t);

	memcpy(copy, sample, MIN(size, malloc_usable_size(sample)));
	/* The rest was never written, and would only take room. */
	memset(copy->class_name + used, 0, CLASS_NAME_SIZE - used);
	translate_stamps(copy, table_ids);
	put_block(out, copy, size);
}

GByteArray *batch_encode(const struct capture_batch *batch, GHashTable *table_ids)
{
	GByteArray *out = g_byte_array_new();
	struct saved_batch saved = {
		.time = batch->time,
		.pass = batch->pass,
		.sample_header_size = sizeof(struct sample_event),
		.change_count = batch->changes->len,
		.sample_count = batch->samples->len,
		.repeat_count = batch->repeats ? (int32_t)batch->repeats->len : -1,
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
	for (guint i = 0; i < batch->samples->len; i++)
		put_sample(out, batch->samples->pdata[i], table_ids);
	if (batch->repeats)
		put_block(out, batch->repeats->data,
			  batch->repeats->len * sizeof(struct repeat_event));
	return out;
}

struct capture_batch *batch_decode(const uint8_t *bytes, size_t size, GHashTable *table_ids)
{
	struct byte_reader reader = { .bytes = bytes, .size = size };
	g_autofree struct saved_batch *saved = take_block(&reader);
	struct capture_batch *batch = g_new(struct capture_batch, 1);

	if (saved->sample_header_size != sizeof(struct sample_event))
		g_error("the fixture's records have another layout; see docs/replay.md");
	*batch = (struct capture_batch){
		.time = saved->time,
		.changes = g_ptr_array_new_with_free_func(g_free),
		.samples = g_ptr_array_new_with_free_func(g_free),
		.pass = saved->pass,
		.changes_were_lost = saved->changes_were_lost,
		.is_partial = saved->is_partial,
		.size = size,
	};
	for (uint32_t i = 0; i < saved->change_count; i++)
		g_ptr_array_add(batch->changes, take_block(&reader));
	for (uint32_t i = 0; i < saved->sample_count; i++) {
		g_ptr_array_add(batch->samples, take_block(&reader));
		translate_stamps(batch->samples->pdata[i], table_ids);
	}
	if (saved->repeat_count >= 0) {
		g_autofree void *repeats = take_block(&reader);

		batch->repeats = g_array_new(FALSE, FALSE, sizeof(struct repeat_event));
		g_array_append_vals(batch->repeats, repeats, (guint)saved->repeat_count);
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
	if (!batch->samples->len)
		return;

	struct sample_event *sample =
		batch->samples->pdata[g_rand_int(random) % batch->samples->len];
	bool hits_registers = !payload_size(sample) || g_rand_boolean(random);
	uint8_t *bytes = hits_registers ? (uint8_t *)&sample->registers : sample->payload;
	size_t size = hits_registers ? sizeof(sample->registers) : payload_size(sample);

	bytes[g_rand_int(random) % size] = (uint8_t)g_rand_int(random);
}
