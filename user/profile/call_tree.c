#include "user/profile/call_tree.h"

#include "user/profile/labels.h"
#include "user/profile/large_arrays.h"
#include "user/profile/own_frames.h"
#include "user/profile/weights.h"

#define NO_NODE UINT32_MAX

/* Which tree node a stack of the profile ends in, under one process. Both are 0 at first. */
struct visit {
	uint32_t process_node;
	uint32_t node;
};

struct further_visit {
	uint32_t process_node;
	uint32_t stack;
	uint32_t node;
};

/* The labels of a location's lines, the outermost first. The count is 0 until they are made. */
struct location_labels {
	uint32_t first; /* the label itself if there is only one; else its index in line_labels */
	uint32_t count : 31;
	uint32_t has_inlined_marker : 1;
};

struct tree_builder {
	const struct profile *profile;
	unsigned int split;
	struct call_tree *tree;
	struct location_labels *locations;
	bool *own_locations; /* or NULL */
	uint32_t *line_labels;
	GHashTable *inlined_labels; /* by the caller's label */
	/* Most stacks belong to one process, so only the further ones need a look-up. */
	struct visit *first_visits;
	struct intern_table further_visits;
	uint32_t *path; /* room for the stacks from a leaf up to one that has been visited */
	GString *text;	/* room to work in */
};

static const char *add_detail(struct call_tree *tree, const char *text)
{
	return text ? string_pool_add(&tree->texts, text) : NULL;
}

static uint32_t add_label(struct call_tree *tree, struct call_label wanted, unsigned int split)
{
	g_autofree char *safe = printable(wanted.text);
	struct call_label label;

	/* The padding is part of the key, so the members are set one by one. */
	memset(&label, 0, sizeof(label));
	label.text = string_pool_add(&tree->texts, safe);
	label.is_process = wanted.is_process;
	if (split & (SPLIT_DETAILS | SPLIT_OWN)) {
		label.is_own = wanted.is_own;
		label.kind = wanted.kind;
	}
	if (split & SPLIT_DETAILS) {
		label.is_inlined = wanted.is_inlined;
		label.tier = wanted.tier;
		label.function = add_detail(tree, wanted.function);
		label.file = add_detail(tree, wanted.file);
		label.line = wanted.line;
		label.pid = wanted.pid;
		label.tid = wanted.tid;
		label.process = add_detail(tree, wanted.process);
		label.thread = add_detail(tree, wanted.thread);
		label.state = add_detail(tree, wanted.state);
	}
	return intern_table_add(&tree->labels, &label);
}

static uint32_t add_node(struct call_tree *tree, uint32_t caller, uint32_t label)
{
	return intern_table_add_child(&tree->nodes, caller, label);
}

static const char *kind_suffix(const struct module *module, bool is_inlined)
{
	if (is_inlined)
		return "_[i]";
	if (module->kind == MODULE_KERNEL)
		return "_[k]";
	return module->kind == MODULE_JIT ? "_[j]" : "";
}

static uint32_t label_line(struct tree_builder *builder, uint32_t number, uint32_t index)
{
	const struct location *location = profile_location(builder->profile, number);
	const struct module *module = profile_module(builder->profile, location->module);
	const struct source_line *line = &profile_lines(builder->profile, location)[index];
	const struct function *function = profile_function(builder->profile, line->function);
	GString *text = g_string_assign(builder->text, function->name);
	bool is_inlined = index + 1 < location->line_count;
	bool is_own = builder->own_locations && builder->own_locations[number];

	if ((builder->split & SPLIT_LINE) && line->line) {
		const char *slash = strrchr(function->file, '/');

		g_string_append_printf(text, " [%s:%u]", slash ? slash + 1 : function->file,
				       line->line);
	}
	if ((builder->split & SPLIT_TIER) && module->tier && module->tier->level != TIER_UNKNOWN)
		g_string_append_printf(text, " [%s]", module->tier->name);
	/* A name from a folded file may have its suffix already. */
	if ((builder->split & SPLIT_KIND) && !g_pattern_match_simple("*_[?]", function->name))
		g_string_append(text, kind_suffix(module, is_inlined));
	return add_label(builder->tree,
			 (struct call_label){ .text = text->str,
					      .is_inlined = is_inlined,
					      .is_own = is_own,
					      .kind = module->kind,
					      .tier = module->tier,
					      .function = function->name,
					      .file = function->file,
					      .line = line->line },
			 builder->split);
}

static bool is_inlined_marker(const struct call_tree *tree, uint32_t label)
{
	return g_str_has_prefix(call_tree_label(tree, label)->text, INLINED_NAME);
}

/* Gives the label of an [inlined] frame under a node. */
static uint32_t label_inlined(struct tree_builder *builder, uint32_t node, uint32_t marker)
{
	uint32_t caller = call_tree_node(builder->tree, node)->label;
	void *key = GUINT_TO_POINTER(caller);

	if (call_tree_label(builder->tree, caller)->is_process)
		return marker;
	if (is_inlined_marker(builder->tree, caller))
		return caller;
	if (!g_hash_table_contains(builder->inlined_labels, key)) {
		g_autofree char *text = g_strconcat(
			INLINED_ROW_PREFIX, call_tree_label(builder->tree, caller)->text, NULL);
		struct call_label label = *call_tree_label(builder->tree, caller);

		label.text = text;
		label.is_inlined = true;
		g_hash_table_insert(
			builder->inlined_labels, key,
			GUINT_TO_POINTER(add_label(builder->tree, label, builder->split)));
	}
	return GPOINTER_TO_UINT(g_hash_table_lookup(builder->inlined_labels, key));
}

static uint32_t add_lines(struct tree_builder *builder, uint32_t node, uint32_t number)
{
	const struct location *location = profile_location(builder->profile, number);
	uint32_t *labels = &builder->line_labels[location->first_line];
	struct location_labels known = { .count = location->line_count & INT32_MAX };

	for (uint32_t i = 0; i < location->line_count; i++) {
		if (!labels[i])
			labels[i] = label_line(builder, number, location->line_count - 1 - i);

		uint32_t label = labels[i];

		if ((builder->split & SPLIT_INLINED) && is_inlined_marker(builder->tree, label)) {
			known.has_inlined_marker = true;
			label = label_inlined(builder, node, label);
		}
		node = add_node(builder->tree, node, label);
	}
	known.first = known.count == 1 ? labels[0] : location->first_line;
	builder->locations[number] = known;
	return node;
}

static uint32_t add_location(struct tree_builder *builder, uint32_t node, uint32_t number)
{
	struct location_labels known = builder->locations[number];

	if (!known.count || known.has_inlined_marker)
		return add_lines(builder, node, number);
	if (known.count == 1)
		return add_node(builder->tree, node, known.first);
	for (uint32_t i = 0; i < known.count; i++)
		node = add_node(builder->tree, node, builder->line_labels[known.first + i]);
	return node;
}

/* A service or a container takes the place of its processes. */
static char *owner_of(const struct thread *thread, unsigned int split)
{
	const char *name = split & SPLIT_SERVICE ? thread_service(thread) : thread->process;

	if (!(split & SPLIT_CONTAINER))
		return g_strdup(name);

	g_autofree char *container = thread_container_name(thread) ?: g_strdup("[no container]");

	return split & SPLIT_SERVICE ? g_strconcat(name, " ", container, NULL)
				     : g_steal_pointer(&container);
}

static uint32_t add_process(struct tree_builder *builder, const struct thread *thread)
{
	g_autofree char *owner = owner_of(thread, builder->split);
	g_autoptr(GString) text = g_string_new(*owner ? owner : "[unknown]");

	if ((builder->split & SPLIT_PID) && thread->pid)
		g_string_append_printf(text, "-%u", thread->pid);
	if ((builder->split & SPLIT_THREAD) && thread->tid)
		g_string_append_printf(text, "/%s-%u", thread->name, thread->tid);
	if ((builder->split & SPLIT_STATE) && *thread->state)
		g_string_append_printf(text, " [%s]", thread->state);

	struct call_label label = { .text = text->str,
				    .is_process = true,
				    .pid = thread->pid,
				    .tid = thread->tid,
				    .process = owner,
				    .thread = thread->name,
				    .state = thread->state };

	return add_node(builder->tree, CALL_TREE_ROOT,
			add_label(builder->tree, label, builder->split));
}

static uint32_t *node_of_further_visit(struct tree_builder *builder, uint32_t process_node,
				       uint32_t stack)
{
	struct further_visit key = { .process_node = process_node, .stack = stack };
	struct further_visit *further = intern_table_at(
		&builder->further_visits, intern_table_add(&builder->further_visits, &key));

	return &further->node;
}

/* Holds 0 until the stack has been added under the process. */
static inline uint32_t *node_of_stack(struct tree_builder *builder, uint32_t process_node,
				      uint32_t stack)
{
	struct visit *first = &builder->first_visits[stack];

	if (!first->process_node)
		first->process_node = process_node;
	return first->process_node == process_node
		       ? &first->node
		       : node_of_further_visit(builder, process_node, stack);
}

static uint32_t add_stack(struct tree_builder *builder, uint32_t process_node, uint32_t stack)
{
	uint32_t node = 0;
	size_t depth = 0;

	while (stack != EMPTY_STACK && !(node = *node_of_stack(builder, process_node, stack))) {
		builder->path[depth++] = stack;
		__builtin_prefetch(
			&builder->locations[profile_stack(builder->profile, stack)->location]);
		stack = profile_stack(builder->profile, stack)->caller;
	}
	node = node ? node : process_node;
	while (depth--) {
		stack = builder->path[depth];
		node = add_location(builder, node,
				    profile_stack(builder->profile, stack)->location);
		*node_of_stack(builder, process_node, stack) = node;
	}
	return node;
}

/* Gives the node of each sample. The caller frees it. */
static uint32_t *add_profile(struct call_tree *tree, const struct profile *profile,
			     unsigned int split)
{
	uint32_t stack_count = intern_table_count(&profile->stacks);
	uint32_t *leaves = g_new(uint32_t, profile_sample_count(profile) + 1);
	g_autofree uint32_t *process_nodes =
		g_new0(uint32_t, intern_table_count(&profile->threads) + 1);
	struct tree_builder builder = {
		.profile = profile,
		.split = split,
		.tree = tree,
		.locations = g_new0(struct location_labels, profile->locations->len + 1),
		.own_locations =
			split & (SPLIT_DETAILS | SPLIT_OWN) ? own_locations_of(profile) : NULL,
		.line_labels = g_new0(uint32_t, profile->lines->len + 1),
		.inlined_labels = g_hash_table_new(NULL, NULL),
		.first_visits = zeroed_array(stack_count, sizeof(struct visit)),
		.path = g_new(uint32_t, stack_count),
		.text = g_string_new(NULL),
	};

	intern_table_init(&builder.further_visits, sizeof(struct further_visit),
			  offsetof(struct further_visit, node));
	for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
		const struct sample *sample = profile_sample(profile, i);
		uint32_t *process = &process_nodes[sample->thread];

		if (!*process)
			*process = add_process(&builder, profile_thread(profile, sample->thread));
		leaves[i] = add_stack(&builder, *process, sample->stack);
	}
	g_free(builder.locations);
	g_free(builder.own_locations);
	g_free(builder.line_labels);
	g_hash_table_unref(builder.inlined_labels);
	g_free(builder.first_visits);
	intern_table_clear(&builder.further_visits);
	g_free(builder.path);
	g_string_free(builder.text, TRUE);
	return leaves;
}

/* The result takes over `leaves`. */
static struct node_weights weigh(const struct call_tree *tree, const struct profile *profile,
				 uint32_t *leaves)
{
	struct node_weights weights = { .self = zeroed_array(intern_table_count(&tree->nodes),
							     sizeof(uint64_t)),
					.leaves = leaves };
	bool is_by_count = profile_weighs_samples(profile);

	for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
		const struct sample *sample = profile_sample(profile, i);
		uint64_t weight = is_by_count ? sample->count : sample->value;

		weights.self[leaves[i]] += weight;
		weights.total += weight;
	}
	return weights;
}

static struct call_tree call_tree_new(void)
{
	struct call_tree tree = { .texts = string_pool_new() };

	intern_table_init(&tree.labels, sizeof(struct call_label), sizeof(struct call_label));
	intern_table_init(&tree.nodes, sizeof(struct call_node), sizeof(struct call_node));
	add_node(&tree, NO_NODE,
		 add_label(&tree, (struct call_label){ .text = "all", .is_process = true }, 0));
	return tree;
}

struct call_tree call_tree_of(const struct profile *profile, unsigned int split)
{
	struct call_tree tree = call_tree_new();
	uint32_t *leaves = add_profile(&tree, profile, split);

	tree.weights = weigh(&tree, profile, leaves);
	return tree;
}

struct call_tree call_tree_of_both(const struct profile *before, const struct profile *after,
				   unsigned int split)
{
	struct call_tree tree = call_tree_new();
	uint32_t *leaves = add_profile(&tree, after, split);
	uint32_t *earlier_leaves = add_profile(&tree, before, split);

	tree.weights = weigh(&tree, after, leaves);
	tree.before = weigh(&tree, before, earlier_leaves);
	return tree;
}

void call_tree_clear(struct call_tree *tree)
{
	string_pool_clear(&tree->texts);
	intern_table_clear(&tree->labels);
	intern_table_clear(&tree->nodes);
	g_free(tree->weights.self);
	g_free(tree->weights.leaves);
	g_free(tree->before.self);
	g_free(tree->before.leaves);
}

struct family *call_tree_families(const struct call_tree *tree, const uint64_t *self,
				  const uint64_t *other_self)
{
	struct family *families =
		zeroed_array(intern_table_count(&tree->nodes), sizeof(struct family));

	for (uint32_t i = intern_table_count(&tree->nodes); --i > CALL_TREE_ROOT;) {
		if (!families[i].first_callee && !self[i] && !(other_self && other_self[i]))
			continue;

		struct family *callers = &families[call_tree_node(tree, i)->caller];

		families[i].next_sibling = callers->first_callee;
		callers->first_callee = i;
	}
	return families;
}
