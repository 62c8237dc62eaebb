#include "user/process/mapped_file.h"

#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_IDLE_FILES 256
#define TRIM_INTERVAL SECOND

/* Inode numbers are reused and mtime can be set, but ctime moves with every change. */
struct file_identity {
	uint64_t device;
	uint64_t inode;
	uint64_t size;
	uint64_t modified_at;
	uint64_t changed_at;
};

struct file_cache {
	GHashTable *files; /* GBytes of file_identity to mapped_file */
	struct mapped_file *vdso;
	guint size_after_trim;
	uint64_t trimmed_at;
};

struct file_cache *file_cache_new(void)
{
	struct file_cache *cache = g_new0(struct file_cache, 1);

	cache->files =
		g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
				      (GDestroyNotify)mapped_file_unref);
	return cache;
}

void file_cache_free(struct file_cache *cache)
{
	g_hash_table_unref(cache->files);
	g_clear_pointer(&cache->vdso, mapped_file_unref);
	g_free(cache);
}

static struct mapped_file *open_file(int fd, const char *path)
{
	struct elf_file *elf = elf_file_open(fd);

	if (!elf)
		return NULL;

	struct mapped_file *file = g_new(struct mapped_file, 1);

	*file = (struct mapped_file){
		.id = unique_id(),
		.references = 1,
		.path = g_strdup(path),
		.elf = elf,
		.names = native_names_new(elf),
	};
	return file;
}

struct mapped_file *file_cache_get(struct file_cache *cache, int fd, const char *path)
{
	struct stat status = { 0 };

	file_status(fd, &status);

	struct file_identity identity = { .device = status.st_dev,
					  .inode = status.st_ino,
					  .size = (uint64_t)status.st_size,
					  .modified_at = timespec_ns(status.st_mtim),
					  .changed_at = timespec_ns(status.st_ctim) };
	g_autoptr(GBytes) key = g_bytes_new(&identity, sizeof(identity));
	struct mapped_file *file = g_hash_table_lookup(cache->files, key);

	if (file)
		close(fd);
	else if ((file = open_file(fd, path)))
		g_hash_table_insert(cache->files, g_steal_pointer(&key), file);
	return mapped_file_ref(file);
}

struct mapped_file *file_cache_vdso(struct file_cache *cache)
{
	const Elf64_Ehdr *image = GSIZE_TO_POINTER(getauxval(AT_SYSINFO_EHDR));

	if (!cache->vdso && image) {
		size_t size = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;

		cache->vdso = open_file(memory_file(image, size), "[vdso]");
	}
	return mapped_file_ref(cache->vdso);
}

/* An open file keeps its file system from being unmounted. */
static gboolean has_been_idle(void *key G_GNUC_UNUSED, void *data, void *is_crowded)
{
	struct mapped_file *file = data;
	bool was_idle = file->is_idle;

	file->is_idle = file->references == 1;
	return file->is_idle && (was_idle || is_crowded);
}

void file_cache_trim(struct file_cache *cache)
{
	bool is_crowded =
		g_hash_table_size(cache->files) >= cache->size_after_trim + MAX_IDLE_FILES;
	uint64_t now = clock_now(CLOCK_MONOTONIC);

	if (!is_crowded && now - cache->trimmed_at < TRIM_INTERVAL)
		return;
	g_hash_table_foreach_remove(cache->files, has_been_idle, GINT_TO_POINTER(is_crowded));
	cache->size_after_trim = g_hash_table_size(cache->files);
	cache->trimmed_at = now;
}

G_DEFINE_QUARK(file_caches, file_caches);

void file_cache_drop_attached_caches(struct file_cache *cache)
{
	FOR_EACH_VALUE (struct mapped_file, file, cache->files) {
		g_datalist_id_remove_data(&file->attachments, file_caches_quark());
		native_names_drop_eh_frame(file->names);
	}
}

void mapped_file_reload(struct mapped_file *file)
{
	if (!elf_file_is_unchanged(file->elf))
		return;
	g_datalist_id_remove_data(&file->attachments, file_caches_quark());
	native_names_free(file->names);
	file->names = native_names_new(file->elf);
	file->id = unique_id();
}

struct mapped_file *mapped_file_ref(struct mapped_file *file)
{
	if (file) {
		file->references++;
		file->is_idle = false;
	}
	return file;
}

void mapped_file_unref(struct mapped_file *file)
{
	if (--file->references)
		return;
	g_datalist_clear(&file->attachments);
	debug_info_free(file->debug_info);
	native_names_free(file->names);
	elf_file_free(file->elf);
	g_free(file->path);
	g_free(file);
}

const char *mapped_file_short_name(const struct mapped_file *file)
{
	const char *slash = strrchr(file->path, '/');

	if (!slash)
		return file->path;
	return file->elf->soname ? file->elf->soname : slash + 1;
}
