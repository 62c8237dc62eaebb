#include "user/symbolize/map_loader.h"

#include <errno.h>
#include <inttypes.h>

#include "resolve/source_map/urls.h"
#include "user/process/target_root.h"

#define MAX_KEPT_MAPS_SIZE (256 * MIB)

struct map_loader {
	GHashTable *maps; /* by the hash of their text, and their base */
};

struct job {
	struct map_loader *loader;
	struct generated_script *script;
	char *path; /* of the script */
	const struct script_owner *owner;
};

struct map_loader *map_loader_new(void)
{
	struct map_loader *loader = g_new(struct map_loader, 1);

	loader->maps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
					     (GDestroyNotify)source_map_unref);
	return loader;
}

void map_loader_free(struct map_loader *loader)
{
	g_hash_table_unref(loader->maps);
	g_free(loader);
}

void map_loader_forget(struct map_loader *loader)
{
	g_hash_table_remove_all(loader->maps);
}

/* A script can name any file, so another user's private file must not lend it names. */
static int open_for_owner(const struct job *job, const char *path)
{
	autoclose int fd = open_in_root(job->owner->root_fd, path);
	uint32_t uid = job->owner->uid;
	struct stat status;

	if (fd < 0 || !file_status(fd, &status))
		return -1;
	if (!uid || status.st_uid == uid || (status.st_mode & S_IROTH) ||
	    (status.st_gid && (status.st_mode & S_IRGRP)))
		return steal_fd(&fd);
	close_fd(&fd);
	errno = ENOKEY;
	return -1;
}

/* tsx leaves the text out of its maps, and hides the names of arrow functions from V8. */
static void add_own_source(const struct job *job, struct source_map *map)
{
	struct original_source *source = map->sources->len == 1 ? source_map_source(map, 0) : NULL;

	if (!source || source->text || g_strcmp0(source->path, job->path) != 0)
		return;

	autoclose int fd = open_for_owner(job, job->path);
	struct stat status;

	if (fd < 0 || !file_status(fd, &status) ||
	    (uint64_t)status.st_mtim.tv_sec * SECOND + (uint64_t)status.st_mtim.tv_nsec >
		    job->owner->started_at)
		return;

	GString *text = read_whole_file(fd, NULL);

	if (text)
		source_map_add_text(map, source, g_string_free(text, FALSE));
}

static struct source_map *parse_once(const struct job *job, const GString *text, const char *base,
				     GError **error)
{
	g_autofree char *key =
		g_strdup_printf("%" PRIx64 " %s", hash_bytes(text->str, text->len), base);
	struct source_map *known = g_hash_table_lookup(job->loader->maps, key);

	if (known)
		return source_map_ref(known);

	g_autoptr(source_map_t) map = source_map_parse(text->str, text->len, base, error);

	if (!map)
		return NULL;
	add_own_source(job, map);
	if (source_maps_size() > MAX_KEPT_MAPS_SIZE)
		map_loader_forget(job->loader);
	if (source_maps_size() > MAX_KEPT_MAPS_SIZE) {
		fail(error, "the source maps in use would take over 256 MiB");
		return NULL;
	}
	g_hash_table_insert(job->loader->maps, g_steal_pointer(&key), source_map_ref(map));
	return g_steal_pointer(&map);
}

/* A map that is part of the running code cannot be of another build. */
static bool load_inline(const struct job *job, GError **error)
{
	struct generated_script *script = job->script;

	if (!url_decode_data(script->map_url))
		return fail(error, "its URL has no data");
	script->map = parse_once(job, script->map_url, job->path, error);
	script->is_verified = true;
	return script->map;
}

static bool verify(const struct job *job, const struct source_map *map, GError **error)
{
	autoclose int fd = *job->path == '/' ? open_for_owner(job, job->path) : -1;
	g_autoptr(GString) file = fd < 0 ? NULL : read_whole_file(fd, NULL);

	job->script->is_verified = file;
	return !file || generated_script_verify(job->script, file, map, error);
}

static struct source_map *read_map(const struct job *job, const char *path, GError **error)
{
	autoclose int fd = *path == '/' ? open_for_owner(job, path) : -1;

	if (fd < 0) {
		job->script->lacks_map = *path != '/' || errno == ENOENT;
		if (*path != '/')
			fail(error, "it is not a file, and is not fetched");
		else if (errno == ENOKEY)
			fail(error, "it is private to another user than the process's");
		else
			fail(error, "%s", open_failure_text(errno));
		return NULL;
	}

	g_autoptr(GString) text = read_whole_file(fd, error);

	return text ? parse_once(job, text, path, error) : NULL;
}

static bool load_file(const struct job *job, const char *path, GError **error)
{
	g_autoptr(source_map_t) map = read_map(job, path, error);

	if (!map || !verify(job, map, error))
		return false;
	job->script->map = g_steal_pointer(&map);
	return true;
}

static char *path_of_map(const struct job *job)
{
	const char *url = job->script->map_url->str;
	g_autofree char *bare = g_strndup(url, MIN(strcspn(url, "?#"), PATH_MAX));

	return url_resolve(job->path, bare);
}

void map_loader_load(struct map_loader *loader, struct generated_script *script,
		     const struct script_owner *owner)
{
	g_autofree char *path = url_to_path(script->name);
	struct job job = { .loader = loader, .script = script, .path = path, .owner = owner };
	g_autofree char *map_path = NULL;
	g_autoptr(GError) error = NULL;

	if (!script->map_url)
		fail(&error, "too many inline maps were waiting to be read");
	else if (url_has_data(script->map_url->str))
		load_inline(&job, &error);
	else
		load_file(&job, map_path = path_of_map(&job), &error);
	if (error)
		script->problem =
			g_strdup_printf("%s keeps its generated names; cannot use %s: %s", path,
					map_path ?: "its inline source map", error->message);
	generated_script_drop_url(script);
}
