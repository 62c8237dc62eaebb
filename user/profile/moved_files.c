#include "user/profile/moved_files.h"

#include "user/profile/string_pool.h"

#define MAX_COMPARED_COMPONENTS 16
#define MAX_MINIFIED_LENGTH 2

/* The files whose paths end alike. */
struct ending {
	struct source_file *files[SIDES];
	size_t counts[SIDES];
	size_t length;
};

/* The files whose paths changed alike. */
struct move {
	char *from;
	char *to;
	GPtrArray *files;
	size_t shared_names;
};

bool has_telling_name(const struct placed_function *function)
{
	return strcmp(function->bare, "(anonymous)") != 0 &&
	       (!function->shows_column || strlen(function->bare) > MAX_MINIFIED_LENGTH);
}

static const char *last_components(const char *path, int count)
{
	const char *start = path + strlen(path);

	while (start > path && (start[-1] != '/' || --count))
		start--;
	return start;
}

static GHashTable *unmatched_by_ending(GHashTable *const files[SIDES], int components)
{
	GHashTable *endings = g_hash_table_new_full(hash_name, g_str_equal, NULL, g_free);
	GHashTableIter iterator;
	struct source_file *file;

	for (enum side side = BEFORE; side < SIDES; side++) {
		g_hash_table_iter_init(&iterator, files[side]);
		while (g_hash_table_iter_next(&iterator, NULL, (void **)&file)) {
			if (file->match)
				continue;

			const char *key = last_components(file->path, components);
			struct ending *ending = g_hash_table_lookup(endings, key);

			if (!ending) {
				ending = g_new0(struct ending, 1);
				ending->length = strlen(key);
				g_hash_table_insert(endings, (char *)key, ending);
			}
			ending->files[side] = file;
			ending->counts[side]++;
		}
	}
	return endings;
}

static size_t count_shared_names(const struct source_file *file)
{
	g_autoptr(GHashTable) names = g_hash_table_new(hash_name, g_str_equal);
	size_t count = 0;

	for (guint i = 0; i < file->functions->len; i++) {
		const struct placed_function *function = file->functions->pdata[i];

		if (has_telling_name(function))
			g_hash_table_add(names, function->bare);
	}
	for (guint i = 0; i < file->match->functions->len; i++) {
		const struct placed_function *function = file->match->functions->pdata[i];

		count += (size_t)g_hash_table_remove(names, function->bare);
	}
	return count;
}

static void free_move(void *data)
{
	struct move *move = data;

	g_free(move->from);
	g_free(move->to);
	g_ptr_array_unref(move->files);
	g_free(move);
}

static void add_to_move(GHashTable *moves, const struct ending *ending)
{
	struct source_file *before = ending->files[BEFORE];
	struct source_file *after = ending->files[AFTER];
	g_autofree char *from = g_strndup(before->path, strlen(before->path) - ending->length);
	g_autofree char *to = g_strndup(after->path, strlen(after->path) - ending->length);
	g_autofree char *key = g_strdup_printf("%zu %s%s", strlen(from), from, to);
	struct move *move = g_hash_table_lookup(moves, key);

	if (!move) {
		move = g_new(struct move, 1);
		*move = (struct move){ .from = g_steal_pointer(&from),
				       .to = g_steal_pointer(&to),
				       .files = g_ptr_array_new() };
		g_hash_table_insert(moves, g_steal_pointer(&key), move);
	}
	before->match = after;
	after->match = before;
	g_ptr_array_add(move->files, before);
	move->shared_names += count_shared_names(before);
}

static void match_by_ending(GHashTable *const files[SIDES], int components, GHashTable *moves)
{
	g_autoptr(GHashTable) endings = unmatched_by_ending(files, components);
	GHashTableIter iterator;
	const struct ending *ending;

	g_hash_table_iter_init(&iterator, endings);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&ending)) {
		if (ending->counts[BEFORE] == 1 && ending->counts[AFTER] == 1)
			add_to_move(moves, ending);
	}
}

static bool differs_only_in_version(const char *from, const char *to)
{
	static const char digits[] = "0123456789.";

	for (;; from++, to++) {
		from += strspn(from, digits);
		to += strspn(to, digits);
		if (*from != *to || !*from)
			return *from == *to;
	}
}

static bool is_below_any(const char *directory, GHashTable *directories)
{
	g_autofree char *parent = g_strdup(directory);

	for (int level = 2; level <= MAX_COMPARED_COMPONENTS; level++) {
		parent[last_components(directory, level) - directory] = '\0';
		if (strlen(parent) > 1 && g_hash_table_contains(directories, parent))
			return true;
	}
	return false;
}

/*
 * A profile lacks the files that had no samples, so a/index.js before and b/index.js after may be
 * two files. Where a directory above went another way, one name in common is too little proof.
 */
static void drop_doubtful_moves(GHashTable *moves, GHashTable *known_directories)
{
	g_autoptr(GList) list = g_hash_table_get_values(moves);

	for (const GList *item = list; item; item = item->next)
		g_hash_table_add(known_directories, g_strdup(((struct move *)item->data)->from));
	for (const GList *item = list; item; item = item->next) {
		const struct move *move = item->data;

		if (move->shared_names > 1 || differs_only_in_version(move->from, move->to) ||
		    !is_below_any(move->from, known_directories))
			continue;
		for (guint i = 0; i < move->files->len; i++) {
			struct source_file *file = move->files->pdata[i];

			file->match->match = NULL;
			file->match = NULL;
		}
	}
}

void match_files(GHashTable *const files[SIDES])
{
	g_autoptr(GHashTable) moves =
		g_hash_table_new_full(hash_name, g_str_equal, g_free, free_move);
	g_autoptr(GHashTable) unmoved = g_hash_table_new_full(hash_name, g_str_equal, g_free, NULL);
	GHashTableIter iterator;
	struct source_file *file;

	g_hash_table_iter_init(&iterator, files[BEFORE]);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&file)) {
		file->match = g_hash_table_lookup(files[AFTER], file->path);
		if (!file->match)
			continue;
		file->match->match = file;
		g_hash_table_add(unmoved,
				 g_strndup(file->path,
					   (size_t)(last_components(file->path, 1) - file->path)));
	}
	for (int components = MAX_COMPARED_COMPONENTS; components > 0; components--)
		match_by_ending(files, components, moves);
	drop_doubtful_moves(moves, unmoved);
}
