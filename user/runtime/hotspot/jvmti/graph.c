#include "user/runtime/hotspot/jvmti/graph.h"

#include <stdlib.h>

#include "user/runtime/hotspot/jvmti/fields.h"

#define MAX_NODES (UINT32_C(1) << 30)
#define VISITS_PER_TIME_CHECK 65536
/* These count as that many references, so that a path through a field is shown if there is one. */
#define PASSING_ROOT_DEPTH 16
#define SOFT_REFERENCE_DEPTH 256

/* glibc keeps the memory of millions of tags unless it is told otherwise. musl has no such call. */
extern int malloc_trim(size_t spare) __attribute__((weak));

static const struct graph_class *class_at(const struct graph *graph, int64_t tag)
{
	return &graph->classes[tag <= graph->class_count ? tag : 0];
}

static uint32_t add_node(struct graph *graph)
{
	if (graph->node_count + 1 < graph->max_nodes)
		return ++graph->node_count;
	graph->result = WALK_LACKS_MEMORY;
	return 0;
}

static uint32_t add_method(struct graph *graph, struct method_id *method)
{
	if (graph->methods[graph->method_count] == method)
		return graph->method_count;
	if (graph->method_count + 1 == MAX_ROOT_METHODS)
		return 0;
	graph->methods[++graph->method_count] = method;
	return graph->method_count;
}

/* A class is a root of its own: that its loader is alive is of no interest. */
static struct node root_node(struct graph *graph, enum reference_kind kind,
			     const union reference_info *info, const int64_t *holder_tag)
{
	struct node node = { .depth = PASSING_ROOT_DEPTH, .edge.kind = kind };

	if (holder_tag && *holder_tag <= graph->class_count)
		node.edge.class = (uint32_t)*holder_tag;
	if (kind == REFERENCE_STACK_LOCAL)
		node.edge.index = add_method(graph, info->local.method);
	if (kind == REFERENCE_STATIC_FIELD) {
		node.depth = 1;
		node.edge.index = (uint32_t)info->index;
	}
	return node;
}

/* A depth of 0 says that the reference keeps nothing alive. */
static struct node held_node(const struct graph *graph, enum reference_kind kind,
			     const union reference_info *info, int64_t class_tag, uint32_t holder)
{
	const struct graph_class *class = class_at(graph, class_tag);
	struct node node = { .holder = holder,
			     .depth = graph->nodes[holder].depth + 1,
			     .edge = { .class = (uint32_t)(class - graph->classes),
				       .kind = kind } };

	if (kind != REFERENCE_FIELD)
		return node;
	node.edge.index = (uint32_t)info->index;
	if (node.edge.index + 1U == class->discovered)
		node.depth = 0;
	if (node.edge.index + 1U == class->referent)
		node.depth = class->is_soft ? node.depth + SOFT_REFERENCE_DEPTH : 0;
	return node;
}

/* The world is stopped, so this may call neither JNI nor JVMTI. */
static int32_t on_reference(enum reference_kind kind, const union reference_info *info,
			    int64_t class_tag, int64_t holder_class_tag,
			    int64_t size __attribute__((unused)), int64_t *tag,
			    const int64_t *holder_tag, int32_t length __attribute__((unused)),
			    void *context)
{
	struct graph *graph = context;
	bool is_class = *tag && *tag <= graph->class_count;

	if (!(++graph->visits % VISITS_PER_TIME_CHECK) &&
	    (time_on(CLOCK_MONOTONIC) > graph->deadline || channel_has_closed(graph->channel)))
		graph->result = WALK_TOOK_TOO_LONG;
	if (graph->result != WALK_DONE)
		return ABORT_WALK;
	/* The agent itself has a local reference to every class. */
	if ((is_class && kind == REFERENCE_JNI_LOCAL) ||
	    (!*tag && class_at(graph, class_tag)->is_leaf))
		return 0;

	struct node node =
		(kind == REFERENCE_FIELD || kind == REFERENCE_ELEMENT) && *holder_tag
			? held_node(graph, kind, info, holder_class_tag, (uint32_t)*holder_tag)
			: root_node(graph, kind, info, holder_tag);

	if (!node.depth)
		return 0;
	if (!*tag)
		*tag = add_node(graph);
	if (*tag && (!graph->nodes[*tag].depth || node.depth < graph->nodes[*tag].depth))
		graph->nodes[*tag] = node;
	return VISIT_OBJECT;
}

static bool is_primitive_array(struct jvmti *jvmti, struct handle *class)
{
	char *signature = NULL;
	bool is_one = !CALL(jvmti, GetClassSignature, class, &signature, NULL) &&
		      signature[0] == '[' && signature[1] != '[' && signature[1] != 'L';

	CALL(jvmti, Deallocate, signature);
	return is_one;
}

static bool tag_classes(struct graph *graph)
{
	struct jvmti *jvmti = graph->jvmti;
	struct jni *jni = graph->jni;
	struct handle *reference = CALL(jni, FindClass, "java/lang/ref/Reference");
	struct handle *soft =
		has_thrown(jni) ? NULL : CALL(jni, FindClass, "java/lang/ref/SoftReference");
	int32_t count = 0;

	if (has_thrown(jni) || !soft || CALL(jvmti, GetLoadedClasses, &count, &graph->handles))
		return false;
	graph->classes = calloc((size_t)count + 1, sizeof(*graph->classes));
	for (int32_t i = 0; graph->classes && i < count && add_node(graph); i++) {
		struct handle *handle = graph->handles[i];
		struct graph_class *class = &graph->classes[++graph->class_count];

		CALL(jvmti, SetTag, handle, graph->class_count);
		class->is_leaf = is_primitive_array(jvmti, handle);
		if (!CALL(jni, IsAssignableFrom, handle, reference))
			continue;
		class->is_soft = CALL(jni, IsAssignableFrom, handle, soft);
		class->referent = (uint32_t)(field_index(jvmti, jni, handle, "referent") + 1);
		class->discovered = (uint32_t)(field_index(jvmti, jni, handle, "discovered") + 1);
	}
	return graph->classes;
}

static void tag_survivors(struct graph *graph, struct survivors *survivors)
{
	struct jni *jni = graph->jni;

	for (size_t i = 0; i < survivors->count; i++) {
		struct survivor *survivor = &survivors->all[i];
		/* JVMTI does not check that a weak reference stays as it was at its start. */
		struct handle *object = CALL(jni, NewLocalRef, survivor->object);
		int64_t tag = 0;

		if (!object)
			continue;
		CALL(graph->jvmti, GetTag, object, &tag);
		survivor->node = tag ? (uint32_t)tag : add_node(graph);
		CALL(graph->jvmti, SetTag, object, survivor->node);
		CALL(jni, DeleteLocalRef, object);
	}
}

static bool prepare(struct graph *graph, struct java_vm *vm)
{
	static const struct capabilities wanted = { .bits = { CAN_TAG_OBJECTS } };

	graph->nodes = map_zeros(graph->max_nodes * sizeof(*graph->nodes));
	graph->methods = calloc(MAX_ROOT_METHODS, sizeof(struct method_id *));
	if (!graph->nodes || !graph->methods) {
		graph->result = WALK_LACKS_MEMORY;
		return false;
	}
	return !CALL(vm, GetEnv, &graph->jvmti, JVMTI_VERSION_11) &&
	       !CALL(graph->jvmti, AddCapabilities, &wanted) && tag_classes(graph);
}

struct walk_message graph_walk(struct graph *graph, struct java_vm *vm, struct survivors *survivors,
			       uint64_t max_nodes)
{
	static const struct heap_callbacks callbacks = { .on_reference = on_reference };

	graph->max_nodes = (uint32_t)MIN(max_nodes, MAX_NODES);
	if (!prepare(graph, vm))
		return (struct walk_message){ .result = graph->result ?: WALK_FAILED };
	tag_survivors(graph, survivors);

	uint64_t start = time_on(CLOCK_MONOTONIC);

	graph->deadline = start + AGENT_MAX_WALK_SECONDS * SECOND;
	if (graph->result == WALK_DONE &&
	    CALL(graph->jvmti, FollowReferences, 0, NULL, NULL, &callbacks, graph))
		graph->result = WALK_FAILED;
	return (struct walk_message){ .pause = time_on(CLOCK_MONOTONIC) - start,
				      .nodes = graph->node_count,
				      .result = graph->result };
}

void graph_clear(struct graph *graph)
{
	if (graph->jvmti) {
		CALL(graph->jvmti, Deallocate, graph->handles);
		CALL(graph->jvmti, DisposeEnvironment);
	}
	if (graph->nodes)
		munmap(graph->nodes, graph->max_nodes * sizeof(*graph->nodes));
	free(graph->classes);
	free(graph->methods);
	if (malloc_trim)
		malloc_trim(0);
}
