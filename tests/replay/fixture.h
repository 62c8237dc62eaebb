/* A fixture: what a recording saw of the machine, as items that have a version for each batch. */
#pragma once

#include "resolve/base/base.h"

#define FIXTURE_PAGE_SIZE 4096
/* The product reads such pieces of an ELF file only to notice a change, so none is saved. */
#define FINGERPRINT_PIECE_SIZE (16 * KIB)

/* The numbers are in the files. */
enum item_kind {
	ITEM_SETTING = 0,	/* of the recording, by name */
	ITEM_CLOCKS = 1,	/* a struct clocks */
	ITEM_BATCH = 2,		/* see records.c */
	ITEM_KERNEL_SYMBOL = 3, /* by address: a 64-bit offset and the name; empty if unknown */
	ITEM_STATUS = 4,	/* a struct statx; empty if there is no such file */
	ITEM_LINK = 5,		/* empty if the path is no link */
	ITEM_DIRECTORY = 6,	/* its names, each with a slash after it */
	ITEM_CONTENTS = 7,	/* of a whole file */
	ITEM_ELF_PART = 8,	/* by offset; parts do not touch */
	ITEM_PAGE = 9,		/* of /proc/PID/mem, by address; empty if it could not be read */
	ITEM_KIND_COUNT,
};

struct item_key {
	enum item_kind kind;
	const char *path;
	uint64_t offset;
	uint32_t batch; /* from which this version holds; 0 is the time before the first */
};

struct item {
	struct item_key key;
	uint32_t checked_in; /* while recording: the last batch that found this version */
	size_t size;
	uint8_t *bytes; /* followed by a NUL */
};

struct fixture;

struct fixture *fixture_new(void);
void fixture_free(struct fixture *fixture);

struct fixture *fixture_load(const char *path, GError **error);
bool fixture_save(const struct fixture *fixture, const char *path, GError **error);

/* Copies the bytes, and replaces an item with the same key. */
struct item *fixture_put(struct fixture *fixture, struct item_key key, const void *bytes,
			 size_t size);

/* The version that holds in the key's batch, or else the first; NULL if there is none. */
struct item *fixture_find(const struct fixture *fixture, struct item_key key);

/* The part of an ELF file that starts at an offset or last before it, or NULL. */
const struct item *fixture_find_part(const struct fixture *fixture, const char *path,
				     uint64_t offset);

/* All versions of all items of a kind, in the order of their keys. */
GPtrArray *fixture_list(const struct fixture *fixture, enum item_kind kind);

void fixture_put_setting(struct fixture *fixture, const char *name, const void *bytes, size_t size);

/* Ends the program if it is missing. */
const struct item *fixture_setting(const struct fixture *fixture, const char *name);
