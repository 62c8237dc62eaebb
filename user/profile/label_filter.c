#include "user/profile/label_filter.h"

#include "user/profile/labels.h"
#include "user/profile/pattern.h"

#define MAX_LISTED_KEYS 30

/* All that was asked of one label. */
struct condition {
	GPtrArray *wanted;
	struct pattern *pattern;
	GPtrArray *excluded;
};

struct label_filter {
	GHashTable *conditions; /* by key */
	GString *text;
};

static void free_condition(void *data)
{
	struct condition *condition = data;

	g_ptr_array_unref(condition->wanted);
	g_ptr_array_unref(condition->excluded);
	g_clear_pointer(&condition->pattern, pattern_free);
	g_free(condition);
}

static struct label_filter *new_filter(void)
{
	struct label_filter *filter = g_new0(struct label_filter, 1);

	filter->conditions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_condition);
	filter->text = g_string_new(NULL);
	return filter;
}

static struct condition *condition_for(struct label_filter *filter, const char *key)
{
	struct condition *condition = g_hash_table_lookup(filter->conditions, key);

	if (condition)
		return condition;
	condition = g_new0(struct condition, 1);
	condition->wanted = g_ptr_array_new_with_free_func(g_free);
	condition->excluded = g_ptr_array_new_with_free_func(g_free);
	g_hash_table_insert(filter->conditions, g_strdup(key), condition);
	return condition;
}

bool label_filter_add(struct label_filter **filter, const char *text, GError **error)
{
	const char *sign = strchr(text, '=');
	bool excludes = sign && sign > text && sign[-1] == '!';

	if (!sign || sign - excludes == text || (excludes && sign[1] == '~'))
		return fail(error, "'%s' is not a label; give KEY=VALUE, KEY!=VALUE or KEY=~REGEX",
			    text);
	if (!*filter)
		*filter = new_filter();

	g_autofree char *key = g_strndup(text, (size_t)(sign - excludes - text));
	struct condition *condition = condition_for(*filter, key);

	g_string_append_printf((*filter)->text, "--label '%s' ", text);
	if (!excludes && sign[1] == '~')
		return pattern_add(&condition->pattern, "--label", sign + 2, error);
	g_ptr_array_add(excludes ? condition->excluded : condition->wanted, g_strdup(sign + 1));
	return true;
}

void label_filter_free(struct label_filter *filter)
{
	g_hash_table_unref(filter->conditions);
	g_string_free(filter->text, TRUE);
	g_free(filter);
}

const char *label_filter_text(const struct label_filter *filter)
{
	return filter->text->str;
}

static void set_number(GTree *labels, const char *key, uint32_t number)
{
	if (number)
		g_tree_insert(labels, g_strdup(key), g_strdup_printf("%u", number));
}

static GTree *all_labels(const struct thread *thread)
{
	GTree *labels = thread_labels(thread);

	labels_set(labels, LABEL_SERVICE, thread_service(thread));
	set_number(labels, "pid", thread->pid);
	set_number(labels, "tid", thread->tid);
	return labels;
}

/* A container also goes by the short id that the views and container engines show. */
static bool is_among(const GPtrArray *values, const char *key, const char *value)
{
	for (guint i = 0; i < values->len; i++) {
		const char *given = values->pdata[i];

		if (!strcmp(given, value))
			return true;
		if (!strcmp(key, LABEL_CONTAINER_ID) && strlen(given) >= SHORT_CONTAINER_ID &&
		    g_str_has_prefix(value, given))
			return true;
	}
	return false;
}

static bool is_met(const struct condition *condition, const char *key, const char *value)
{
	if (is_among(condition->excluded, key, value))
		return false;
	if (!condition->wanted->len && !condition->pattern)
		return true;
	return is_among(condition->wanted, key, value) ||
	       (condition->pattern && pattern_matches(condition->pattern, value));
}

bool label_filter_keeps(const struct label_filter *filter, const struct thread *thread)
{
	g_autoptr(GTree) labels = all_labels(thread);
	struct condition *condition;
	GHashTableIter iterator;
	const char *key;

	g_hash_table_iter_init(&iterator, filter->conditions);
	while (g_hash_table_iter_next(&iterator, (void **)&key, (void **)&condition)) {
		if (!is_met(condition, key, g_tree_lookup(labels, key) ?: ""))
			return false;
	}
	return true;
}

static void add_keys(GTree *keys, const struct profile *profile)
{
	for (uint32_t i = 0; profile && i < intern_table_count(&profile->threads); i++) {
		g_autoptr(GTree) labels = all_labels(profile_thread(profile, i));

		FOR_EACH_LABEL (label, labels)
			labels_set(keys, g_tree_node_key(label), g_tree_node_value(label));
	}
}

static bool fail_unknown_key(const char *key, GTree *keys, GError **error)
{
	g_autoptr(GString) list = g_string_new(NULL);
	unsigned int count = 0;

	FOR_EACH_LABEL (label, keys) {
		if (count++ < MAX_LISTED_KEYS)
			g_string_append_printf(list, "%s%s", list->len ? ", " : "",
					       (const char *)g_tree_node_key(label));
	}
	return fail(error, "no sample has the label '%s'; choose from %s", key, list->str);
}

bool label_filter_check_keys(const struct label_filter *filter, const struct profile *profile,
			     const struct profile *other, GError **error)
{
	g_autoptr(GTree) keys = labels_new();
	GHashTableIter iterator;
	const char *key;

	add_keys(keys, profile);
	add_keys(keys, other);
	g_hash_table_iter_init(&iterator, filter->conditions);
	while (g_tree_nnodes(keys) && g_hash_table_iter_next(&iterator, (void **)&key, NULL)) {
		if (!g_tree_lookup(keys, key))
			return fail_unknown_key(key, keys, error);
	}
	return true;
}

bool label_filter_check(const struct label_filter *filter, GError **error)
{
	if (!filter)
		return true;
	FOR_EACH_VALUE (struct condition, condition, filter->conditions) {
		if (!pattern_check(condition->pattern, error))
			return false;
	}
	return true;
}
