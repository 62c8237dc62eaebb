#include "user/record/diagnostics.h"

#include "resolve/base/printable.h"

#define MAX_NOTES 4096
#define MAX_LINES 20

struct note {
	char *heading;
	char *text;
	unsigned int processes;
};

struct diagnostics {
	GPtrArray *all;
	GHashTable *by_key;
	GHashTable *said; /* keys */
};

static void free_note(void *data)
{
	struct note *note = data;

	g_free(note->heading);
	g_free(note->text);
	g_free(note);
}

struct diagnostics *diagnostics_new(void)
{
	struct diagnostics *notes = g_new(struct diagnostics, 1);

	notes->all = g_ptr_array_new_with_free_func(free_note);
	notes->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	notes->said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return notes;
}

void diagnostics_free(struct diagnostics *notes)
{
	g_ptr_array_unref(notes->all);
	g_hash_table_unref(notes->by_key);
	g_hash_table_unref(notes->said);
	g_free(notes);
}

static char *key_of(const char *kind, const char *process, const char *subject)
{
	return g_strjoin("\n", kind, process, subject, NULL);
}

bool diagnostics_has(const struct diagnostics *notes, const char *kind, const char *process,
		     const char *subject)
{
	g_autofree char *key = key_of(kind, process, subject);

	return g_hash_table_contains(notes->said, key);
}

void diagnostics_add(struct diagnostics *notes, const char *kind, const char *process, uint32_t pid,
		     const char *subject, const char *text)
{
	g_autofree char *key = key_of(kind, process, subject);
	struct note *note = g_hash_table_lookup(notes->by_key, key);

	if (!note && notes->all->len < MAX_NOTES && !g_hash_table_contains(notes->said, key)) {
		note = g_new0(struct note, 1);
		note->heading = pid ? g_strdup_printf("%s: %s, pid %u", kind, process, pid)
				    : g_strdup(kind);
		note->text = g_strdup(text);
		g_ptr_array_add(notes->all, note);
		g_hash_table_add(notes->said, g_strdup(key));
		g_hash_table_insert(notes->by_key, g_steal_pointer(&key), note);
	}
	/* A note about no process is the same however often it comes. */
	if (note && (pid || !note->processes))
		note->processes++;
}

static int compare_commonest_first(const void *left, const void *right)
{
	return (int)(*(struct note *const *)right)->processes -
	       (int)(*(struct note *const *)left)->processes;
}

GStrv diagnostics_take(struct diagnostics *notes)
{
	g_autoptr(GStrvBuilder) lines = g_strv_builder_new();

	g_ptr_array_sort(notes->all, compare_commonest_first);
	for (guint i = 0; i < MIN(notes->all->len, MAX_LINES); i++) {
		const struct note *note = notes->all->pdata[i];
		g_autoptr(GString) line = g_string_new(note->heading);

		if (note->processes > 1)
			g_string_append_printf(line, " and %u more", note->processes - 1);
		g_string_append_printf(line, ": %s", note->text);

		g_autofree char *safe = printable(line->str);

		g_strv_builder_add(lines, safe);
	}
	if (notes->all->len > MAX_LINES) {
		g_autofree char *rest = g_strdup_printf(
			"and %u more notes; jitprof doctor -p PID has those of one process",
			notes->all->len - MAX_LINES);

		g_strv_builder_add(lines, rest);
	}
	if (g_hash_table_size(notes->said) > MAX_NOTES)
		g_hash_table_remove_all(notes->said);
	g_hash_table_remove_all(notes->by_key);
	g_ptr_array_set_size(notes->all, 0);
	return g_strv_builder_end(lines);
}
