/* The file is one thread's tree of calls, and a list of the nodes that were sampled, with times. */
#include "user/format/cpuprofile/cpuprofile.h"

#include <json.h>

#include "resolve/names/jit_names.h"
#include "user/profile/sample_times.h"

#define UTF8_BOM "\xef\xbb\xbf"
#define MAX_NAME_SIZE (16 * KIB)
/* json-c holds the whole file, and takes about four times as much for an object as for the rest. */
#define MAX_VALUES 16000000
#define VALUES_IN_OBJECT 4
#define MAX_MICROSECONDS (INT64_MAX / (int64_t)MICROSECOND)
#define PROCESS_NAME "node"
#define IDLE_NAME "(idle)"
#define CORRUPT "it is a corrupt .cpuprofile: "

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_tokener, json_tokener_free)

struct node {
	int64_t id;
	const json_object *saved;
	uint32_t stack;
	uint32_t depth; /* 0 until it has been reached from the root */
	bool is_idle;
};

struct tick {
	uint64_t time;
	const struct node *node;
};

struct known_location {
	uint32_t function;
	uint32_t module;
	uint32_t location; /* + 1 */
};

struct reader {
	struct profile *profile;
	struct intern_table nodes;
	struct intern_table locations;
};

/* NULL unless the object has such a member. */
static json_object *member(const json_object *object, const char *name, json_type type)
{
	json_object *value = json_object_object_get(object, name);

	return json_object_is_type(value, type) ? value : NULL;
}

static size_t length_of(const json_object *array)
{
	return array ? json_object_array_length(array) : 0;
}

static char *text_in(const json_object *object, const char *name)
{
	const char *text = json_object_get_string(member(object, name, json_type_string)) ?: "";

	return g_strndup(text, strnlen(text, MAX_NAME_SIZE));
}

/* The file counts lines and columns from 0, and has -1 for none. */
static uint32_t position_in(const json_object *frame, const char *name)
{
	const json_object *number = member(frame, name, json_type_int);
	int32_t position = number ? json_object_get_int(number) : -1;

	return position < 0 ? 0 : (uint32_t)position + 1;
}

static uint32_t add_location(struct reader *reader, uint32_t module, struct function function)
{
	struct known_location key = { .function = profile_add_function(reader->profile, function),
				      .module = module };
	struct known_location *known =
		intern_table_at(&reader->locations, intern_table_add(&reader->locations, &key));

	if (!known->location) {
		known->location = profile_add_location(reader->profile, module, 0) + 1;
		profile_set_lines(reader->profile, known->location - 1,
				  &(struct source_line){ .function = key.function }, 1);
	}
	return known->location - 1;
}

/* A function gets the name that a recording would give it, so that the two can be compared. */
static uint32_t add_frame(struct reader *reader, const json_object *frame)
{
	g_autofree char *bare = text_in(frame, "functionName");
	g_autofree char *url = text_in(frame, "url");
	uint32_t line = position_in(frame, "lineNumber");

	if (!line && !*url)
		return add_location(
			reader,
			profile_add_module(reader->profile,
					   (struct module){ .name = "v8", .limit = UINT64_MAX }),
			(struct function){ .name = *bare ? bare : "(anonymous)" });

	g_autofree char *path = g_filename_from_uri(url, NULL, NULL);
	g_autofree char *name = jit_name_with_place(bare, path ?: url, line);
	g_autofree char *raw_name =
		g_strdup_printf("JS:%s:%u", name, position_in(frame, "columnNumber"));

	return add_location(reader,
			    profile_add_jit_module(reader->profile, tier_find("v8", "compiled")),
			    (struct function){ .name = name,
					       .raw_name = raw_name,
					       .file = path ?: url,
					       .start_line = line });
}

static bool list_nodes(struct reader *reader, const json_object *nodes, GError **error)
{
	for (size_t i = 0; i < length_of(nodes); i++) {
		struct node node = { .saved = json_object_array_get_idx(nodes, i) };
		const json_object *id = member(node.saved, "id", json_type_int);

		node.id = json_object_get_int64(id);
		if (!id || !member(node.saved, "callFrame", json_type_object) ||
		    intern_table_add(&reader->nodes, &node) != i)
			return fail(error, CORRUPT "node %zu has no callFrame, or no id of its own",
				    i + 1);
	}
	return true;
}

/* NULL if there is none. */
static struct node *find_node(struct reader *reader, const json_object *id)
{
	uint32_t count = intern_table_count(&reader->nodes);
	struct node key = { .id = json_object_get_int64(id) };
	uint32_t number = intern_table_add(&reader->nodes, &key);

	return json_object_is_type(id, json_type_int) && number < count
		       ? intern_table_at(&reader->nodes, number)
		       : NULL;
}

static void add_child(struct reader *reader, const struct node *parent, struct node *child)
{
	const json_object *frame = json_object_object_get(child->saved, "callFrame");
	g_autofree char *name = text_in(frame, "functionName");

	child->depth = parent->depth + 1;
	child->is_idle = parent->stack == EMPTY_STACK && !strcmp(name, IDLE_NAME);
	child->stack = profile_add_call(reader->profile, parent->stack, add_frame(reader, frame));
}

/* The first node is the root, which is no frame. */
static bool add_stacks(struct reader *reader, GError **error)
{
	g_autoptr(GPtrArray) waiting = g_ptr_array_new();
	struct node *root = intern_table_at(&reader->nodes, 0);

	root->depth = 1;
	g_ptr_array_add(waiting, root);
	while (waiting->len) {
		const struct node *parent = g_ptr_array_steal_index(waiting, waiting->len - 1);
		const json_object *children = member(parent->saved, "children", json_type_array);

		if (length_of(children) && parent->depth > MAX_INPUT_DEPTH)
			return fail(error, "it has a stack over %d frames", MAX_INPUT_DEPTH);
		for (size_t i = 0; i < length_of(children); i++) {
			struct node *child =
				find_node(reader, json_object_array_get_idx(children, i));

			if (!child || child->depth)
				return fail(error, CORRUPT "its nodes are no tree");
			add_child(reader, parent, child);
			g_ptr_array_add(waiting, child);
		}
	}
	return true;
}

static bool add_time(int64_t *microseconds, const json_object *number)
{
	return (json_object_is_type(number, json_type_int) ||
		json_object_is_type(number, json_type_double)) &&
	       !__builtin_add_overflow(*microseconds, json_object_get_int64(number),
				       microseconds) &&
	       *microseconds >= 0 && *microseconds <= MAX_MICROSECONDS;
}

/* V8 may list a sample late, with a negative delta. */
static bool list_ticks(struct reader *reader, const json_object *file, GArray *ticks,
		       GError **error)
{
	const json_object *samples = member(file, "samples", json_type_array);
	const json_object *deltas = member(file, "timeDeltas", json_type_array);
	int64_t time = 0;
	int64_t end = 0;

	if (!add_time(&time, json_object_object_get(file, "startTime")) ||
	    !add_time(&end, json_object_object_get(file, "endTime")) || end < time)
		return fail(error, CORRUPT "its startTime or endTime is missing or out of range");
	if (length_of(samples) != length_of(deltas))
		return fail(error, CORRUPT "its samples and timeDeltas differ in length");
	reader->profile->started_at = (uint64_t)time * MICROSECOND;
	reader->profile->duration = (uint64_t)(end - time) * MICROSECOND;
	for (size_t i = 0; i < length_of(samples); i++) {
		struct tick tick = { .node = find_node(reader,
						       json_object_array_get_idx(samples, i)) };

		if (!tick.node || !tick.node->depth ||
		    !add_time(&time, json_object_array_get_idx(deltas, i)))
			return fail(error, CORRUPT "sample %zu has no node in the tree, or no time",
				    i + 1);
		tick.time = (uint64_t)time * MICROSECOND;
		g_array_append_val(ticks, tick);
	}
	g_array_sort(ticks, compare_leading_u64);
	return true;
}

/* As in DevTools, a sample lasts until the next. */
static void add_samples(struct profile *profile, const GArray *ticks)
{
	uint32_t thread = profile_add_thread(profile, (struct thread){ .process = PROCESS_NAME });
	const struct tick *all = (const struct tick *)ticks->data;
	uint64_t end = profile->started_at + profile->duration;

	for (guint i = 0; i < ticks->len; i++) {
		uint64_t next = i + 1 < ticks->len ? all[i + 1].time : MAX(end, all[i].time);
		struct sample sample = { .stack = all[i].node->stack,
					 .thread = thread,
					 .count = 1,
					 .value =
						 profile->is_thread_time ? next - all[i].time : 1 };

		if (!all[i].node->is_idle)
			profile_add_timed_sample(
				profile,
				(struct timed_sample){ .time = all[i].time, .sample = sample });
	}
	profile->period = profile->sums.value / MAX(profile->sums.count, 1);
}

static bool read_contents(struct profile *profile, const json_object *file, GError **error)
{
	const json_object *nodes = member(file, "nodes", json_type_array);
	g_autoptr(GArray) ticks = g_array_new(FALSE, FALSE, sizeof(struct tick));
	struct reader reader = { .profile = profile };

	if (!length_of(nodes) || !member(file, "samples", json_type_array))
		return fail(error,
			    "it is JSON, but has not the nodes and samples of a .cpuprofile");
	intern_table_init(&reader.nodes, sizeof(struct node), offsetof(struct node, saved));
	intern_table_init(&reader.locations, sizeof(struct known_location),
			  offsetof(struct known_location, location));

	bool succeeded = list_nodes(&reader, nodes, error) && add_stacks(&reader, error) &&
			 list_ticks(&reader, file, ticks, error);

	if (succeeded)
		add_samples(profile, ticks);
	intern_table_clear(&reader.nodes);
	intern_table_clear(&reader.locations);
	return succeeded;
}

static size_t after_spaces(const uint8_t *bytes, size_t size, size_t position)
{
	while (position < size && g_ascii_isspace(bytes[position]))
		position++;
	return position;
}

static size_t start_of_json(const uint8_t *bytes, size_t size)
{
	bool has_bom = size >= strlen(UTF8_BOM) && !memcmp(bytes, UTF8_BOM, strlen(UTF8_BOM));

	return after_spaces(bytes, size, has_bom ? strlen(UTF8_BOM) : 0);
}

static json_object *parse_json(const uint8_t *bytes, size_t size, GError **error)
{
	g_autoptr(json_tokener) tokener = json_tokener_new();
	size_t start = start_of_json(bytes, size);
	g_autoptr(json_object) file =
		json_tokener_parse_ex(tokener, (const char *)bytes + start, (int)(size - start));
	enum json_tokener_error problem = json_tokener_get_error(tokener);
	size_t end = start + json_tokener_get_parse_end(tokener);

	if (problem == json_tokener_continue)
		fail(error, "it is cut short");
	else if (!file)
		fail(error, "it is corrupt JSON: %s at byte %zu", json_tokener_error_desc(problem),
		     end);
	else if (after_spaces(bytes, size, end) < size)
		fail(error, "it goes on after the end of its JSON, at byte %zu", end);
	else
		return g_steal_pointer(&file);
	return NULL;
}

static bool scan_values(const uint8_t *bytes, size_t size, struct input_scan *scan, GError **error)
{
	for (; scan->position < size; scan->position++) {
		uint8_t byte = bytes[scan->position];

		scan->elements += byte == '{' ? VALUES_IN_OBJECT : byte == ',' || byte == '[';
	}
	return scan->elements <= MAX_VALUES ||
	       fail(error, "it is over the limit of 16 million JSON values");
}

static struct profile *read_profile(const uint8_t *bytes, size_t size,
				    struct input_budget *budget G_GNUC_UNUSED,
				    struct value_choice *choice, GError **error)
{
	bool counts = !g_strcmp0(choice->wanted, UNTYPED_SAMPLES);
	g_autoptr(profile_t) profile =
		counts ? profile_new(UNTYPED_SAMPLES, "count") : profile_new("cpu", "nanoseconds");

	if (choice->is_required && strcmp(choice->wanted, profile->value_type) != 0) {
		fail(error, "it has no sample type '%s'; choose from samples, cpu", choice->wanted);
		return NULL;
	}
	/* A file that starts with many blank lines was scanned as folded stacks. */
	if (!scan_values(bytes, size, &(struct input_scan){ 0 }, error))
		return NULL;

	g_autoptr(json_object) file = parse_json(bytes, size, error);

	return file && read_contents(profile, file, error) ? g_steal_pointer(&profile) : NULL;
}

static bool recognises(const uint8_t *bytes, size_t size)
{
	size_t start = start_of_json(bytes, size);
	size_t key = after_spaces(bytes, size, start + 1);

	return key < size && bytes[start] == '{' && bytes[key] == '"';
}

static const struct format_reader cpuprofile_reader = {
	.elements = "values",
	.recognises = recognises,
	.scan = scan_values,
	.read = read_profile,
};

const struct format cpuprofile_format = {
	.name = "cpuprofile",
	.extensions = { ".cpuprofile" },
	.reader = &cpuprofile_reader,
};
