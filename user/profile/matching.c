#include "user/profile/matching.h"

#include <stdlib.h>

#include "user/profile/columns.h"
#include "user/profile/moved_files.h"

/* The functions of one file that have one bare name, in the order of the source. */
struct namesakes {
	GPtrArray *functions[SIDES];
};

/* Cuts ":NUMBER" off the end, and gives the number or 0. */
static int64_t take_number(char *text)
{
	char *colon = strrchr(text, ':');
	guint64 number;

	if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 1, UINT32_MAX, &number, NULL))
		return 0;
	*colon = '\0';
	return (int64_t)number;
}

/* A folded file has only names. There a file starts at a path or URL, or is the last word. */
static char *space_before_file(char *text, const char *file, bool has_line)
{
	size_t length = strlen(text);

	if (*file && length > strlen(file) && g_str_has_suffix(text, file) &&
	    text[length - strlen(file) - 1] == ' ')
		return &text[length - strlen(file) - 1];

	char *path = strstr(text, " /");

	if (!path)
		path = strstr(text, " file:/");
	return path || !has_line ? path : strrchr(text, ' ');
}

/* A compiler numbers its copies of a function anew in each build: "parse.part.0.isra.3". */
static void drop_copy_suffixes(char *name)
{
	static const char *const suffixes[] = { ".isra.", ".constprop.", ".part.",
						".llvm.", ".lto_priv.",	 ".__uniq." };

	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
		char *found = strstr(name, suffixes[i]);

		if (found && g_ascii_isdigit(found[strlen(suffixes[i])]))
			*found = '\0';
	}
}

static struct placed_function *place(const struct function *function)
{
	struct placed_function *placed = g_new0(struct placed_function, 1);
	char *text = g_strdup(function->name);
	int64_t last = take_number(text);
	int64_t first = last ? take_number(text) : 0;
	char *space = space_before_file(text, function->file, last);

	placed->name = function->name;
	placed->file = g_strdup(space ? space + 1 : "");
	if (!space) {
		g_free(text);
		placed->bare = g_strdup(function->name);
		drop_copy_suffixes(placed->bare);
		return placed;
	}
	*space = '\0';
	placed->bare = text;
	placed->line = first ? first : last;
	placed->column = first ? last : function_column(function);
	placed->shows_column = first;
	return placed;
}

static void free_placed(void *data)
{
	struct placed_function *function = data;

	g_free(function->bare);
	g_free(function->file);
	g_free(function);
}

static void free_file(void *file)
{
	g_ptr_array_unref(((struct source_file *)file)->functions);
	g_free(file);
}

static void add_function(GHashTable *functions, GHashTable *files, const struct function *function)
{
	if (g_hash_table_contains(functions, function->name))
		return;

	struct placed_function *placed = place(function);
	struct source_file *file = g_hash_table_lookup(files, placed->file);

	if (!file) {
		file = g_new(struct source_file, 1);
		*file = (struct source_file){ .path = placed->file,
					      .functions = g_ptr_array_new() };
		g_hash_table_insert(files, placed->file, file);
	}
	g_ptr_array_add(file->functions, placed);
	g_hash_table_insert(functions, (char *)function->name, placed);
}

static struct placed_function *at(const GPtrArray *functions, guint index)
{
	return functions->pdata[index];
}

static int compare_places(const void *left, const void *right)
{
	const struct placed_function *first = *(struct placed_function *const *)left;
	const struct placed_function *second = *(struct placed_function *const *)right;
	int64_t order = first->line != second->line ? first->line - second->line
						    : first->column - second->column;

	return (order > 0) - (order < 0);
}

static guint count_above(const GPtrArray *functions, const struct placed_function *function)
{
	guint low = 0;

	for (guint high = functions->len; low < high;) {
		guint middle = low + (high - low) / 2;

		if (compare_places(&functions->pdata[middle], &function) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void pair(struct placed_function *before, struct placed_function *after)
{
	if (!after || before->match || after->match)
		return;
	before->match = after;
	after->match = before;
}

static void free_namesakes(void *data)
{
	struct namesakes *namesakes = data;

	g_ptr_array_unref(namesakes->functions[BEFORE]);
	g_ptr_array_unref(namesakes->functions[AFTER]);
	g_free(namesakes);
}

static void group_by_name(GHashTable *groups, GPtrArray *functions, enum side side)
{
	g_ptr_array_sort(functions, compare_places);
	for (guint i = 0; i < functions->len; i++) {
		struct namesakes *group = g_hash_table_lookup(groups, at(functions, i)->bare);

		if (!group) {
			group = g_new(struct namesakes, 1);
			*group = (struct namesakes){ { g_ptr_array_new(), g_ptr_array_new() } };
			g_hash_table_insert(groups, at(functions, i)->bare, group);
		}
		g_ptr_array_add(group->functions[side], at(functions, i));
	}
}

static bool columns_agree(int64_t first, int64_t second)
{
	return !first || !second || first == second;
}

static int64_t shift_of(const struct placed_function *anchor)
{
	return anchor->match->line - anchor->line;
}

/* The namesake that is where the function would be if it had moved as the anchor did, or not at
 * all. */
static struct placed_function *moved_like(const struct placed_function *function,
					  const struct placed_function *anchor,
					  const GPtrArray *candidates)
{
	struct placed_function wanted = { .line = function->line + (anchor ? shift_of(anchor) : 0),
					  .column = function->column };

	if (anchor && anchor->line == function->line && function->column && anchor->column &&
	    anchor->match->column)
		wanted.column += anchor->match->column - anchor->column;

	guint index = count_above(candidates, &wanted);

	/* One whose column is not known is the first of its line. */
	for (guint i = index ? index - 1 : 0; i <= index && i < candidates->len; i++) {
		if (at(candidates, i)->line == wanted.line &&
		    columns_agree(at(candidates, i)->column, wanted.column))
			return at(candidates, i);
	}
	return NULL;
}

static bool is_top_level(const struct placed_function *function)
{
	return function->line == 1 && function->column <= 1 && !has_telling_name(function);
}

static GPtrArray *unmatched(const GPtrArray *functions)
{
	GPtrArray *left = g_ptr_array_new();

	for (guint i = 0; i < functions->len; i++) {
		if (!at(functions, i)->match)
			g_ptr_array_add(left, at(functions, i));
	}
	return left;
}

/* If as many are left on each side, in the same columns, and perhaps all moved by the same lines.
 */
static void pair_in_order(const struct namesakes *group, bool needs_one_shift)
{
	g_autoptr(GPtrArray) before = unmatched(group->functions[BEFORE]);
	g_autoptr(GPtrArray) after = unmatched(group->functions[AFTER]);

	if (before->len != after->len)
		return;
	for (guint i = 0; i < before->len; i++) {
		if (!at(before, i)->line ||
		    !columns_agree(at(before, i)->column, at(after, i)->column) ||
		    (needs_one_shift && at(after, i)->line - at(before, i)->line !=
						at(after, 0)->line - at(before, 0)->line))
			return;
	}
	for (guint i = 0; i < before->len; i++)
		pair(at(before, i), at(after, i));
}

static void match_namesakes(const struct namesakes *group, const GPtrArray *anchors)
{
	const GPtrArray *before = group->functions[BEFORE];
	const GPtrArray *after = group->functions[AFTER];
	bool is_in_edited_part = true;

	if (before->len && after->len && is_top_level(at(before, 0)) && is_top_level(at(after, 0)))
		pair(at(before, 0), at(after, 0));
	if (!anchors->len)
		pair_in_order(group, true);
	for (guint i = 0; i < before->len; i++) {
		struct placed_function *function = at(before, i);
		guint index = count_above(anchors, function);
		const struct placed_function *above = index ? at(anchors, index - 1) : NULL;
		const struct placed_function *below =
			index < anchors->len ? at(anchors, index) : NULL;

		if (above)
			pair(function, moved_like(function, above, after));
		if (below)
			pair(function, moved_like(function, below, after));
		if (!above)
			pair(function, moved_like(function, NULL, after));
		if (!function->match &&
		    (above ? shift_of(above) : 0) == (below ? shift_of(below) : 0))
			is_in_edited_part = false;
	}
	if (is_in_edited_part)
		pair_in_order(group, false);
}

/* Functions with names of their own are anchors, which tell how far the lines around them moved. */
static void match_functions(const struct source_file *file)
{
	g_autoptr(GHashTable) groups =
		g_hash_table_new_full(hash_name, g_str_equal, NULL, free_namesakes);
	g_autoptr(GPtrArray) anchors = g_ptr_array_new();
	GHashTableIter iterator;
	const struct namesakes *group;

	group_by_name(groups, file->functions, BEFORE);
	group_by_name(groups, file->match->functions, AFTER);
	for (guint i = 0; i < file->functions->len; i++) {
		struct placed_function *function = at(file->functions, i);

		group = g_hash_table_lookup(groups, function->bare);
		if (group->functions[BEFORE]->len != 1 || group->functions[AFTER]->len != 1)
			continue;

		struct placed_function *namesake = at(group->functions[AFTER], 0);

		if (!has_telling_name(function) || !has_telling_name(namesake))
			continue;
		pair(function, namesake);
		/* Scripts with no name are not one file. */
		if (function->line && namesake->line && *file->path)
			g_ptr_array_add(anchors, function);
	}
	g_hash_table_iter_init(&iterator, groups);
	while (*file->path && g_hash_table_iter_next(&iterator, NULL, (void **)&group))
		match_namesakes(group, anchors);
}

struct matching matching_of(const struct profile *before, const struct profile *after)
{
	const struct profile *profiles[SIDES] = { before, after };
	GHashTable *files[SIDES];
	struct matching matching;
	GHashTableIter iterator;
	const struct source_file *file;

	for (enum side side = BEFORE; side < SIDES; side++) {
		matching.functions[side] =
			g_hash_table_new_full(hash_name, g_str_equal, NULL, free_placed);
		files[side] = g_hash_table_new_full(hash_name, g_str_equal, NULL, free_file);
		for (uint32_t i = 0; i < intern_table_count(&profiles[side]->functions); i++)
			add_function(matching.functions[side], files[side],
				     profile_function(profiles[side], i));
	}
	match_files(files);
	g_hash_table_iter_init(&iterator, files[BEFORE]);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&file)) {
		if (file->match)
			match_functions(file);
	}
	g_hash_table_unref(files[BEFORE]);
	g_hash_table_unref(files[AFTER]);
	return matching;
}

void matching_clear(struct matching *matching)
{
	g_hash_table_unref(matching->functions[BEFORE]);
	g_hash_table_unref(matching->functions[AFTER]);
}
