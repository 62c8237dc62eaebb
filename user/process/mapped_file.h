/* The ELF files that processes run, each opened and parsed once however many map it. */
#pragma once

#include "resolve/debug/debug_info.h"
#include "resolve/debug/native_names.h"

struct mapped_file {
	uint64_t id;
	unsigned int references;
	bool is_idle; /* no process has mapped it since the cache was last trimmed */
	char *path;   /* as the first process to map it had it */
	bool precedes_generated_code; /* as it holds the compiler */
	struct elf_file *elf;
	struct native_names *names;
	struct debug_info *debug_info; /* or NULL; only one thread may use it */

	/* Other modules keep what they learn of the file here, under keys of their own. */
	GData *attachments;
};

struct file_cache;

struct file_cache *file_cache_new(void);
void file_cache_free(struct file_cache *cache);

/* Takes over fd. A new reference, or NULL if the file is not ELF. */
struct mapped_file *file_cache_get(struct file_cache *cache, int fd, const char *path);

/* Returns a new reference to the 64-bit vDSO, which is the same in every process, or NULL. */
struct mapped_file *file_cache_vdso(struct file_cache *cache);

/* Closes files that no process has mapped for a second or two. */
void file_cache_trim(struct file_cache *cache);

/* An attachment under this key grows with each address that is sampled, and can be made again. */
GQuark file_caches_quark(void);
void file_cache_drop_attached_caches(struct file_cache *cache);

/* Forgets what has been read from the file, if it can be read again. */
void mapped_file_reload(struct mapped_file *file);

struct mapped_file *mapped_file_ref(struct mapped_file *file);
void mapped_file_unref(struct mapped_file *file);

/* Returns what frames in the file are called when they have no symbol. */
const char *mapped_file_short_name(const struct mapped_file *file);
