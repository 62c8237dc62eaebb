#include "tests/replay/capture_stand_in.h"

#include "tests/replay/calls.h"
#include "tests/replay/records.h"

struct capture {
	GHashTable *table_ids; /* by inode */
	struct source_state source_state;
};

static GRand *sample_damage;

struct result run_replay(struct fixture *fixture, GRand *damage)
{
	struct pipeline pipeline;
	uint32_t batches_before_stop;

	memcpy(&batches_before_stop, fixture_setting(fixture, "stop")->bytes, sizeof(uint32_t));
	sample_damage = damage;
	pipeline_start(&pipeline, fixture, NULL);
	while (host_batch() < batches_before_stop)
		recorder_work(pipeline.recorder);
	return pipeline_finish(&pipeline);
}

struct capture *capture_open(const struct capture_options *options G_GNUC_UNUSED,
			     const struct capture_plan *plan G_GNUC_UNUSED,
			     GError **error G_GNUC_UNUSED)
{
	struct capture *capture = g_new0(struct capture, 1);

	capture->table_ids = g_hash_table_new(NULL, NULL);
	return capture;
}

void capture_close(struct capture *capture)
{
	g_hash_table_unref(capture->table_ids);
	g_free(capture);
}

struct capture_batch *replay_capture_next(struct capture *capture)
{
	struct item_key key = { .kind = ITEM_BATCH, .path = "", .offset = host_batch() + 1 };
	const struct item *item = fixture_find(host_fixture(), key);

	if (!item)
		return NULL;
	host_next_batch();

	struct capture_batch *batch = batch_decode(item->bytes, item->size, capture->table_ids);

	if (sample_damage)
		batch_damage(batch, sample_damage);
	return batch;
}

struct capture_totals replay_capture_totals(const struct capture *capture G_GNUC_UNUSED)
{
	uint64_t counts[2];

	memcpy(counts, fixture_setting(host_fixture(), "totals")->bytes, sizeof(counts));
	return (struct capture_totals){ .taken = counts[0], .lost = counts[1] };
}

uint64_t replay_capture_find_inode(struct capture *capture G_GNUC_UNUSED, int fd)
{
	struct stat status;

	return replay_fstat(fd, &status) ? 0 : status.st_ino;
}

bool replay_capture_configure(struct capture *capture,
			      const struct process_key *process G_GNUC_UNUSED,
			      const struct process_settings *settings)
{
	if (settings_table_inode(settings))
		g_hash_table_insert(capture->table_ids,
				    GSIZE_TO_POINTER(settings_table_inode(settings)),
				    GSIZE_TO_POINTER(settings_table_id(settings)));
	return true;
}

char *replay_capture_name_kernel_code(struct capture *capture G_GNUC_UNUSED, uint64_t address,
				      uint64_t *offset)
{
	const struct item *symbol = host_item(ITEM_KERNEL_SYMBOL, "", address);

	if (!symbol || !symbol->size)
		return NULL;
	memcpy(offset, symbol->bytes, sizeof(*offset));
	return g_strdup((const char *)symbol->bytes + sizeof(*offset));
}

/* The rest would only change what BPF does, and that is already in the fixture. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

bool capture_add_target(struct capture *capture, uint32_t pid, enum target_start start,
			GError **error)
{
	return true;
}

bool capture_start(struct capture *capture, struct poller poller, GError **error)
{
	return true;
}

void capture_wake(struct capture *capture)
{
}

void capture_hurry(struct capture *capture, uint64_t until)
{
}

void replay_capture_stop(struct capture *capture)
{
}

int capture_fd(const struct capture *capture)
{
	return -1;
}

void capture_forget(struct capture *capture, const struct process_key *process)
{
}

void *capture_source_state(struct capture *capture)
{
	return &capture->source_state;
}

struct thread_iterator *capture_iterate_threads(struct capture *capture)
{
	return NULL;
}

struct thread_iterator *capture_iterate_signal_actions(struct capture *capture)
{
	return NULL;
}

struct uprobe *capture_attach_uprobe(struct capture *capture, uint32_t pid, int fd, uint64_t offset,
				     uint64_t cookie, GError **error)
{
	return (struct uprobe *)capture;
}

void capture_detach_uprobe(struct capture *capture, struct uprobe *uprobe)
{
}

bool capture_uprobes_must_wait(const struct capture *capture)
{
	return false;
}

const char *capture_ignored_bug(const struct capture *capture)
{
	return NULL;
}

/* NOLINTEND(misc-unused-parameters) */
