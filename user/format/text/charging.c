#include "user/format/text/charging.h"

#include "user/profile/flaws.h"
#include "user/profile/idle_threads.h"
#include "user/profile/large_arrays.h"
#include "user/profile/own_frames.h"
#include "user/profile/thread_states.h"
#include "user/profile/weights.h"

enum role {
	ROLE_OF_ENGINE,
	ROLE_OF_OWN,
	ROLE_OF_LOCK,
	ROLE_OF_GAP,
};

/* The nearest nodes at or above a node; CALL_TREE_ROOT where there is none, or it is unknown. */
struct owners {
	uint32_t of_work;
	uint32_t of_wait;
};

bool is_among_own(const struct call_label *label)
{
	return label->is_own || may_hide_own_frames(label->text);
}

static enum role role_of(const struct call_label *label, bool is_all_own)
{
	if (label->is_process || may_hide_own_frames(label->text))
		return ROLE_OF_GAP;
	if (!label->is_own && !is_all_own)
		return ROLE_OF_ENGINE;
	return is_way_to_wait(label->text) ? ROLE_OF_LOCK : ROLE_OF_OWN;
}

static struct owners *owners_of(const struct call_tree *tree, bool is_all_own)
{
	g_autofree uint8_t *roles = g_new0(uint8_t, intern_table_count(&tree->labels));
	struct owners *owners = zeroed_array(intern_table_count(&tree->nodes), sizeof(*owners));

	for (uint32_t i = 0; i < intern_table_count(&tree->labels); i++)
		roles[i] = (uint8_t)role_of(call_tree_label(tree, i), is_all_own);
	for (uint32_t i = CALL_TREE_ROOT + 1; i < intern_table_count(&tree->nodes); i++) {
		const struct call_node *node = call_tree_node(tree, i);
		enum role role = roles[node->label];

		if (role != ROLE_OF_GAP)
			owners[i] = owners[node->caller];
		if (role == ROLE_OF_OWN || role == ROLE_OF_LOCK)
			owners[i].of_work = i;
		if (role == ROLE_OF_OWN)
			owners[i].of_wait = i;
	}
	return owners;
}

static uint32_t charged_node(const struct call_tree *tree, struct owners owners, uint32_t leaf,
			     bool is_blocked, bool hides_function)
{
	const struct call_label *owner =
		call_tree_label(tree, call_tree_node(tree, owners.of_work)->label);
	bool is_managed = owner->kind == MODULE_JIT;

	if (owners.of_work == CALL_TREE_ROOT || (is_managed && hides_function))
		return leaf;
	if (is_blocked)
		return owners.of_wait ?: owners.of_work;
	return is_managed ? owners.of_work : leaf;
}

static struct node_weights no_weights(const struct call_tree *tree)
{
	return (struct node_weights){ .self = zeroed_array(intern_table_count(&tree->nodes),
							   sizeof(uint64_t)) };
}

static void add_weight(struct node_weights *weights, uint32_t node, uint64_t weight)
{
	weights->self[node] += weight;
	weights->total += weight;
}

struct charging charging_of(const struct profile *profile, const struct call_tree *tree)
{
	struct charging charging = { .charged = no_weights(tree),
				     .plain = no_weights(tree),
				     .idle = g_array_new(FALSE, FALSE,
							 sizeof(struct idle_thread)) };
	g_autofree struct owners *owners = owners_of(tree, false);
	g_autofree bool *is_idle = idle_samples_of(profile);
	bool is_by_count = profile_weighs_samples(profile);
	struct flaw_finder flaws;

	flaw_finder_init(&flaws, profile);
	for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
		const struct sample *sample = profile_sample(profile, i);
		const struct thread *thread = profile_thread(profile, sample->thread);
		uint64_t weight = is_by_count ? sample->count : sample->value;
		uint32_t leaf = tree->weights.leaves[i];
		uint32_t node = charged_node(tree, owners[leaf], leaf, thread_is_blocked(thread),
					     flaws_of(&flaws, sample).hides_function);

		if (is_idle[i]) {
			g_array_append_val(charging.idle, ((struct idle_thread){ .thread = thread,
										 .node = node }));
			continue;
		}
		add_weight(&charging.charged, node, weight);
		add_weight(&charging.plain, leaf, weight);
		charging.moved += node == leaf ? 0 : weight;
	}
	flaw_finder_clear(&flaws);
	return charging;
}

struct node_weights waits_charged_to_callers(const struct profile *profile,
					     const struct call_tree *tree,
					     const struct node_weights *side)
{
	struct node_weights charged = no_weights(tree);
	g_autofree struct owners *owners = owners_of(tree, true);
	bool is_by_count = profile_weighs_samples(profile);

	for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
		const struct sample *sample = profile_sample(profile, i);
		uint32_t node = side->leaves[i];

		if (thread_is_blocked(profile_thread(profile, sample->thread)))
			node = owners[node].of_wait ?: node;
		add_weight(&charged, node, is_by_count ? sample->count : sample->value);
	}
	return charged;
}

void charging_clear(struct charging *charging)
{
	g_free(charging->charged.self);
	g_free(charging->plain.self);
	g_array_unref(charging->idle);
}
