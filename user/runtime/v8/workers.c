/*
 * A worker's thread starts in a function whose argument is its node::worker::Worker, and measures
 * its stack from where that argument is. So the object is known by holding that very measure.
 */
#include "user/runtime/v8/workers.h"

#include <inttypes.h>

#include "user/process/memory.h"

#define MAX_THREADS 65536
#define ROOT_FRAMES 4 /* the start function is among these */
#define MAX_SEARCHED_SIZE 512
#define WORKER_WORDS 64
#define STACK_RESERVE (192 * KIB) /* of the stack, for C++ */
#define MAX_NAME_SIZE 256
#define DEFAULT_NAME "WorkerThread"

/* These fields follow each other in a Worker. */
struct worker_fields {
	uint64_t thread_id;
	uint64_t stack_base;
	uint64_t name; /* this and the next are a std::string of libstdc++ */
	uint64_t name_size;
};

GHashTable *workers_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

/* A thread that gets the id of an earlier one is unlikely to get its stack too. */
static void *key_of(const struct snapshot *snapshot)
{
	return GSIZE_TO_POINTER(hash_pair(snapshot->tid, snapshot->stack_top));
}

static char *name_in(struct process *process, const struct worker_fields *fields)
{
	char name[MAX_NAME_SIZE + 1] = "";

	if (!process_read(process, fields->name, name, MIN(fields->name_size, MAX_NAME_SIZE)) ||
	    !*name || !strcmp(name, DEFAULT_NAME))
		return g_strdup_printf("worker %" PRIu64, fields->thread_id);

	g_autofree char *valid = g_utf8_make_valid(name, -1);

	return g_strdup_printf("worker %" PRIu64 " %s", fields->thread_id, valid);
}

static bool has_word(const uint64_t *words, uint64_t word)
{
	for (size_t i = 0; i < WORKER_WORDS; i++) {
		if (words[i] == word)
			return true;
	}
	return false;
}

static char *name_at(const struct cursor *cursor, uint64_t slot)
{
	uint64_t words[WORKER_WORDS];
	struct worker_fields fields;
	uint64_t object;

	if (!cursor_read(cursor, slot, &object) || !object || object % WORD_SIZE ||
	    !process_read(cursor->process, object, words, sizeof(words)))
		return NULL;
	for (size_t i = 0; i + sizeof(fields) / WORD_SIZE <= WORKER_WORDS; i++) {
		memcpy(&fields, words + i, sizeof(fields));
		if (fields.thread_id - 1 < UINT32_MAX && fields.stack_base &&
		    fields.stack_base <= slot && slot - fields.stack_base < UINT32_MAX &&
		    has_word(words, slot - fields.stack_base + STACK_RESERVE))
			return name_in(cursor->process, &fields);
	}
	return NULL;
}

void workers_examine(GHashTable *workers, const struct snapshot *snapshot, const GArray *frames)
{
	if (frames->len <= ROOT_FRAMES || g_hash_table_contains(workers, key_of(snapshot)))
		return;

	const struct frame *root = &g_array_index(frames, struct frame, frames->len - 1);
	struct cursor cursor = cursor_start(root->process, snapshot);
	char *name = NULL;

	for (const struct frame *frame = root - 1; !name && frame > root - ROOT_FRAMES; frame--) {
		uint64_t end = MIN(frame[1].sp, frame->sp + MAX_SEARCHED_SIZE);

		for (uint64_t slot = frame->sp; !name && slot < end; slot += WORD_SIZE)
			name = name_at(&cursor, slot);
	}
	if (g_hash_table_size(workers) >= MAX_THREADS)
		g_hash_table_remove_all(workers);
	g_hash_table_insert(workers, key_of(snapshot), name);
}

const char *workers_name(GHashTable *workers, const struct snapshot *snapshot)
{
	return g_hash_table_lookup(workers, key_of(snapshot));
}
