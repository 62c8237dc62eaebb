#include "user/runtime/hotspot/jvmti/paths.h"

#include <string.h>

#include "user/runtime/hotspot/jvmti/fields.h"

#define SLOT_COUNT (2 * AGENT_MAX_STEPS)
#define HAS_STEP UINT32_MAX /* as a node's holder; its depth is then the step */
#define MAX_RUN 3	    /* of steps through one class, as in a list or a tree */

/* Beside those of JVMTI. */
enum step_kind {
	STEP_STATIC_ROOT = 64,
	STEP_LOCAL_ROOT,
	STEP_CLASS_ROOT,
	STEP_MORE,
};

struct step {
	uint32_t parent;
	uint32_t length;
	struct edge edge;
};

struct paths {
	struct graph *graph;
	struct channel *channel;
	uint32_t count;
	struct step steps[AGENT_MAX_STEPS + 1];
	uint32_t slots[SLOT_COUNT];
};

static const char *plain_holder(enum reference_kind kind)
{
	static const char *const names[] = {
		[REFERENCE_JNI_GLOBAL] = "JNI global reference",
		[REFERENCE_SYSTEM_CLASS] = "system class",
		[REFERENCE_MONITOR] = "monitor",
		[REFERENCE_JNI_LOCAL] = "JNI local reference",
		[REFERENCE_THREAD] = "thread",
		[REFERENCE_OTHER] = "the JVM",
		[STEP_STATIC_ROOT] = "static field",
		[STEP_LOCAL_ROOT] = "local variable",
		[STEP_CLASS_ROOT] = "loaded class",
		[STEP_MORE] = "[more references]",
	};

	return kind < COUNT_OF(names) ? names[kind] : NULL;
}

static void send_names(struct paths *paths, struct step_message head, const char *holder,
		       const char *field)
{
	char body[sizeof(head) + 2 * AGENT_MAX_NAME];
	char *end = put_name(put_name(mempcpy(body, &head, sizeof(head)), holder), field);

	channel_send(paths->channel, MESSAGE_STEP, body, (size_t)(end - body));
}

/* The agent holds on to every class, so no method on a stack has been unloaded since the walk. */
static void send_step(struct paths *paths, uint32_t parent, struct edge edge)
{
	const struct graph *graph = paths->graph;
	struct jvmti *jvmti = graph->jvmti;
	struct handle *class = edge.class ? graph->handles[edge.class - 1] : NULL;
	struct method_id *method =
		edge.kind == REFERENCE_STACK_LOCAL ? graph->methods[edge.index] : NULL;
	const char *plain = plain_holder(edge.kind);
	char *signature = NULL;
	char *name = NULL;

	if (method && !CALL(jvmti, GetMethodDeclaringClass, method, &class))
		CALL(jvmti, GetMethodName, method, &name, NULL, NULL);
	if (class)
		CALL(jvmti, GetClassSignature, class, &signature, NULL);
	if (class && (edge.kind == REFERENCE_FIELD || edge.kind == REFERENCE_STATIC_FIELD))
		name = field_name(jvmti, graph->jni, class, (int32_t)edge.index);
	send_names(paths, (struct step_message){ .parent = parent, .is_class = !plain },
		   plain ?: signature, edge.kind == REFERENCE_ELEMENT ? "[]" : name);
	if (method && class)
		CALL(graph->jni, DeleteLocalRef, class);
	CALL(jvmti, Deallocate, signature);
	CALL(jvmti, Deallocate, name);
}

/* Gives 0 once the tree is full. */
static uint32_t add_step(struct paths *paths, uint32_t parent, struct edge edge)
{
	uint64_t key = (uint64_t)edge.class << 32 | (uint32_t)edge.kind << 24 | edge.index;
	uint64_t hash = (key * GOLDEN_RATIO + parent) * GOLDEN_RATIO;
	size_t slot = (hash >> 32) % SLOT_COUNT;

	for (; paths->slots[slot]; slot = (slot + 1) % SLOT_COUNT) {
		const struct step *step = &paths->steps[paths->slots[slot]];

		if (step->parent == parent && !memcmp(&step->edge, &edge, sizeof(edge)))
			return paths->slots[slot];
	}
	if (paths->count == AGENT_MAX_STEPS)
		return 0;
	paths->steps[++paths->count] = (struct step){ .parent = parent,
						      .length = paths->steps[parent].length + 1,
						      .edge = edge };
	paths->slots[slot] = paths->count;
	send_step(paths, parent, edge);
	return paths->count;
}

static uint32_t add_root(struct paths *paths, struct edge edge)
{
	struct edge root = { .kind = edge.kind == REFERENCE_STATIC_FIELD  ? STEP_STATIC_ROOT
				     : edge.kind == REFERENCE_STACK_LOCAL ? STEP_LOCAL_ROOT
									  : STEP_CLASS_ROOT };

	return add_step(paths, plain_holder(edge.kind) ? 0 : add_step(paths, 0, root), edge);
}

static bool ends_in_run(const struct paths *paths, uint32_t step, uint32_t class)
{
	for (size_t i = 0; i < MAX_RUN; i++, step = paths->steps[step].parent) {
		if (!step || paths->steps[step].edge.class != class)
			return false;
	}
	return true;
}

/* A list of a million nodes must not make a million paths. */
static uint32_t extend(struct paths *paths, uint32_t step, struct edge edge)
{
	if (step && ends_in_run(paths, step, edge.class))
		step = paths->steps[step].parent;
	if (paths->steps[step].length == AGENT_MAX_PATH_LENGTH) {
		while (paths->steps[step].length > AGENT_MAX_PATH_LENGTH / 2)
			step = paths->steps[step].parent;
		step = add_step(paths, step, (struct edge){ .kind = STEP_MORE });
	}
	return step ? add_step(paths, step, edge) : 0;
}

/* The links are turned round on the way up, so that the way down needs no stack. */
static uint32_t path_to(struct paths *paths, uint32_t number)
{
	struct node *nodes = paths->graph->nodes;
	uint32_t below = 0;

	if (nodes[number].holder != HAS_STEP && !nodes[number].depth)
		return 0;
	while (number && nodes[number].holder != HAS_STEP) {
		uint32_t holder = nodes[number].holder;

		nodes[number].holder = below;
		below = number;
		number = holder;
	}

	uint32_t step = nodes[number].depth;

	while (below) {
		struct node *node = &nodes[below];

		step = number ? extend(paths, step, node->edge) : add_root(paths, node->edge);
		number = below;
		below = node->holder;
		*node = (struct node){ .holder = HAS_STEP, .depth = step };
	}
	return step;
}

bool paths_send(struct graph *graph, const struct survivors *survivors, struct channel *channel)
{
	struct paths *paths = map_zeros(sizeof(*paths));

	if (!paths)
		return false;
	paths->graph = graph;
	paths->channel = channel;
	for (size_t i = 0; i < survivors->count && !channel->is_closed; i++) {
		struct held_message held = { .id = survivors->all[i].id,
					     .step = path_to(paths, survivors->all[i].node) };

		channel_send(channel, MESSAGE_HELD, &held, sizeof(held));
	}
	munmap(paths, sizeof(*paths));
	return true;
}
