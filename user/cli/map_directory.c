#include "user/cli/map_directory.h"

#include <errno.h>
#include <fcntl.h>

#include "resolve/source_map/urls.h"
#include "user/cli/messages.h"
#include "user/process/target_root.h"
#include "user/profile/original_places.h"

#define DEPENDENCY_FOLDER "node_modules/"

struct map_directory {
	char *path;
	GHashTable *scripts; /* by name */
	bool has_read_any;
};

struct script {
	char *map_path;		/* NULL if there is none */
	struct source_map *map; /* or NULL */
	bool is_warned_of;
};

static void free_script(void *data)
{
	struct script *script = data;

	g_free(script->map_path);
	g_clear_pointer(&script->map, source_map_unref);
	g_free(script);
}

struct map_directory *map_directory_open(const char *path, GError **error)
{
	autoclose int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0) {
		fail(error, "cannot read source maps in %s: %s", path, g_strerror(errno));
		return NULL;
	}

	struct map_directory *directory = g_new0(struct map_directory, 1);

	directory->path = g_strdup(path);
	directory->scripts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_script);
	return directory;
}

/* Tries ever shorter ends of the path. A package's index.js must not get the program's map. */
static void find_map(const struct map_directory *directory, const char *name, struct script *script)
{
	g_autofree char *path = url_to_path(name);
	g_autofree char *clean = g_canonicalize_filename(path, "/");

	for (const char *end = clean; end && strlen(clean) < PATH_MAX; end = strchr(end + 1, '/')) {
		g_autofree char *candidate = g_strconcat(directory->path, end, ".map", NULL);

		if (g_file_test(candidate, G_FILE_TEST_EXISTS)) {
			script->map_path = g_canonicalize_filename(candidate, NULL);
			return;
		}
		if (g_str_has_prefix(end + 1, DEPENDENCY_FOLDER))
			return;
	}
}

static struct source_map *read_map(const char *path, const char *script_name, GError **error)
{
	autoclose int fd = open_pinned_file(open(path, O_PATH | O_CLOEXEC));

	if (fd < 0) {
		fail(error, "%s", open_failure_text(errno));
		return NULL;
	}

	g_autoptr(GString) text = read_whole_file(fd, error);

	/* Sources get the paths that they would have had with the map beside the script. */
	return text ? source_map_parse(text->str, text->len, script_name, error) : NULL;
}

static void warn_of(struct script *script, const char *name, const char *problem)
{
	if (!script->is_warned_of)
		say("warning: %s keeps its generated names; cannot use %s: %s", name,
		    script->map_path, problem);
	script->is_warned_of = true;
}

static struct script *script_named(struct map_directory *directory, const char *name)
{
	struct script *script = g_hash_table_lookup(directory->scripts, name);
	g_autoptr(GError) error = NULL;

	if (script)
		return script;
	script = g_new0(struct script, 1);
	g_hash_table_insert(directory->scripts, g_strdup(name), script);
	find_map(directory, name, script);
	if (!script->map_path)
		return script;
	directory->has_read_any = true;
	script->map = read_map(script->map_path, name, &error);
	if (!script->map)
		warn_of(script, name, error->message);
	return script;
}

/* Gives arrays of frame_number, by the name of their script. */
static GHashTable *frames_by_script(const struct profile *profile)
{
	GHashTable *scripts =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);

	for (uint32_t i = 0; i < profile->locations->len; i++) {
		const struct location *location = profile_location(profile, i);

		for (uint32_t j = 0; j < location->line_count; j++) {
			const struct function *function = profile_function(
				profile, profile_lines(profile, location)[j].function);
			struct frame_number frame = { .location = i, .line = j };
			GArray *frames = g_hash_table_lookup(scripts, function->file);

			if (!*function->file || !function_has_generated_place(function))
				continue;
			if (!frames) {
				frames = g_array_new(FALSE, FALSE, sizeof(frame));
				g_hash_table_insert(scripts, (void *)function->file, frames);
			}
			g_array_append_val(frames, frame);
		}
	}
	return scripts;
}

void map_directory_apply(struct map_directory *directory, struct profile *profile)
{
	g_autoptr(GHashTable) scripts = frames_by_script(profile);
	GHashTableIter iterator;
	const char *name;
	GArray *frames;

	g_hash_table_iter_init(&iterator, scripts);
	while (g_hash_table_iter_next(&iterator, (void **)&name, (void **)&frames)) {
		struct script *script = script_named(directory, name);
		struct script_map map = { .map = script->map };

		if (!script->map)
			continue;
		if (profile_fits_map(profile, frames, &map))
			profile_apply_map(profile, frames, &map);
		else
			warn_of(script, name,
				"it is stale, and does not fit the profile's functions");
	}
}

void map_directory_close(struct map_directory *directory)
{
	if (!directory->has_read_any && g_hash_table_size(directory->scripts))
		say("warning: %s has no map for any script that needs one; that of dist/main.js must be dist/main.js.map or main.js.map there",
		    directory->path);
	g_hash_table_unref(directory->scripts);
	g_free(directory->path);
	g_free(directory);
}
