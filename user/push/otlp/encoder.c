#include "user/push/otlp/encoder.h"

#include "user/profile/labels.h"
#include "user/profile/sample_times.h"
#include "user/push/otlp/conventions.h"
#include "user/push/otlp/request.h"

#define MAX_THREAD_ATTRIBUTES 4

/* An OTLP profile has one type of value. */
struct column {
	const char *type;
	const char *unit;
	size_t offset;	/* in a sample */
	bool has_times; /* in place of values, each of which would be 1 */
};

struct encoder {
	const struct profile *profile;
	const struct encoding *encoding;
	request_visitor *visit;
	void *context;
	GPtrArray *times; /* by sample, or NULL */

	/* These start anew with each request. */
	struct otlp_request *request;
	int32_t *locations; /* by the profile's numbers; 0 until added */
	const char *open_resource;
	const struct column *open_column;
};

static int32_t add_attribute(struct otlp_request *request, const char *key,
			     const Otlp__Value *value)
{
	Otlp__Attribute attribute = OTLP__ATTRIBUTE__INIT;

	attribute.key = otlp_add_string(request, key);
	attribute.value = (Otlp__Value *)value;
	return otlp_add(request, OTLP_ATTRIBUTES, &attribute);
}

static Otlp__Value text_value(const char *text)
{
	Otlp__Value value = OTLP__VALUE__INIT;

	value.kind_case = OTLP__VALUE__KIND_TEXT;
	value.text = (char *)text;
	return value;
}

/* These two store an index unless the value is empty, and tell how many they have stored. */
static size_t put_text(struct otlp_request *request, int32_t *at, const char *key, const char *text)
{
	Otlp__Value value = text_value(text);

	if (!text || !*text)
		return 0;
	*at = add_attribute(request, key, &value);
	return 1;
}

static size_t put_number(struct otlp_request *request, int32_t *at, const char *key,
			 uint32_t number)
{
	Otlp__Value value = OTLP__VALUE__INIT;

	if (!number)
		return 0;
	value.kind_case = OTLP__VALUE__KIND_NUMBER;
	value.number = number;
	*at = add_attribute(request, key, &value);
	return 1;
}

static int32_t add_mapping(struct otlp_request *request, const struct module *module)
{
	Otlp__Mapping mapping = OTLP__MAPPING__INIT;
	int32_t build_id;

	mapping.memory_start = module->start;
	mapping.memory_limit = module->limit;
	mapping.file_offset = module->offset;
	mapping.filename = otlp_add_string(request, module->name);
	mapping.attributes = &build_id;
	mapping.n_attributes =
		put_text(request, &build_id, "process.executable.build_id.gnu", module->build_id);
	return otlp_add(request, OTLP_MAPPINGS, &mapping);
}

static int32_t add_function(struct otlp_request *request, const struct function *from)
{
	Otlp__Function function = OTLP__FUNCTION__INIT;

	function.name = otlp_add_string(request, from->name);
	function.system_name = otlp_add_string(request, from->raw_name);
	function.filename = otlp_add_string(request, from->file);
	function.start_line = (int64_t)from->start_line;
	return otlp_add(request, OTLP_FUNCTIONS, &function);
}

static int32_t add_location(struct otlp_request *request, const struct profile *profile,
			    uint32_t number)
{
	const struct location *from = profile_location(profile, number);
	const struct module *module = profile_module(profile, from->module);
	g_autofree Otlp__Line *lines = g_new(Otlp__Line, from->line_count);
	g_autofree Otlp__Line **pointers = g_new(Otlp__Line *, from->line_count);
	Otlp__Location location = OTLP__LOCATION__INIT;
	int32_t type;

	for (uint32_t i = 0; i < from->line_count; i++) {
		const struct source_line *line = &profile_lines(profile, from)[i];

		lines[i] = (Otlp__Line)OTLP__LINE__INIT;
		lines[i].function =
			add_function(request, profile_function(profile, line->function));
		lines[i].line = line->line;
		lines[i].column = line->column;
		pointers[i] = &lines[i];
	}
	location.mapping = add_mapping(request, module);
	location.address = from->address;
	location.n_lines = from->line_count;
	location.lines = pointers;
	location.attributes = &type;
	location.n_attributes =
		put_text(request, &type, "profile.frame.type",
			 otlp_frame_type(module, profile_outer_function(profile, number)));
	return otlp_add(request, OTLP_LOCATIONS, &location);
}

static int32_t add_stack(struct encoder *encoder, uint32_t number)
{
	g_autoptr(GArray) indices = g_array_new(FALSE, FALSE, sizeof(int32_t));
	Otlp__Stack stack = OTLP__STACK__INIT;

	while (number != EMPTY_STACK) {
		const struct stack_node *node = profile_stack(encoder->profile, number);
		int32_t *index = &encoder->locations[node->location];

		if (!*index)
			*index = add_location(encoder->request, encoder->profile, node->location);
		g_array_append_vals(indices, index, 1);
		number = node->caller;
	}
	stack.n_locations = indices->len;
	stack.locations = (int32_t *)(void *)indices->data;
	return otlp_add(encoder->request, OTLP_STACKS, &stack);
}

static void add_sample(struct encoder *encoder, uint32_t number, const struct column *column)
{
	const struct sample *from = profile_sample(encoder->profile, number);
	const struct thread *thread = profile_thread(encoder->profile, from->thread);
	int64_t value = (int64_t)G_STRUCT_MEMBER(uint64_t, from, column->offset);
	struct otlp_request *request = encoder->request;
	Otlp__Sample sample = OTLP__SAMPLE__INIT;
	int32_t attributes[MAX_THREAD_ATTRIBUTES];
	size_t count = 0;

	count += put_number(request, &attributes[count], "process.pid", thread->pid);
	count += put_number(request, &attributes[count], "thread.id", thread->tid);
	count += put_text(request, &attributes[count], "thread.name", thread->name);
	count += put_text(request, &attributes[count], "state", thread->state);
	sample.n_attributes = count;
	sample.attributes = attributes;
	sample.stack = add_stack(encoder, from->stack);
	if (column->has_times) {
		const GArray *times = encoder->times->pdata[number];

		sample.n_timestamps_unix_nano = times->len;
		sample.timestamps_unix_nano = (uint64_t *)(void *)times->data;
	} else {
		sample.n_values = 1;
		sample.values = &value;
	}
	otlp_add_sample(request, &sample);
}

static void begin_resource(struct otlp_request *request, const char *joined)
{
	g_autoptr(GTree) attributes = labels_split(joined);
	size_t count = (size_t)g_tree_nnodes(attributes);
	g_autofree Otlp__Value *values = g_new(Otlp__Value, count);
	g_autofree Otlp__KeyValue *pairs = g_new(Otlp__KeyValue, count);
	g_autofree Otlp__KeyValue **pointers = g_new(Otlp__KeyValue *, count);
	Otlp__Resource resource = OTLP__RESOURCE__INIT;

	FOR_EACH_LABEL (attribute, attributes) {
		size_t i = resource.n_attributes++;

		values[i] = text_value(g_tree_node_value(attribute));
		pairs[i] = (Otlp__KeyValue)OTLP__KEY_VALUE__INIT;
		pairs[i].key = g_tree_node_key(attribute);
		pairs[i].value = &values[i];
		pointers[i] = &pairs[i];
	}
	resource.attributes = pointers;
	otlp_begin_resource(request, &resource);
}

/* Servers refuse a dash in a type. */
static Otlp__ValueType value_type(struct otlp_request *request, const char *type, const char *unit)
{
	g_autofree char *name = g_strdelimit(g_strdup(type), "-", '_');
	Otlp__ValueType value = OTLP__VALUE_TYPE__INIT;

	value.type = otlp_add_string(request, name);
	value.unit = otlp_add_string(request, unit);
	return value;
}

static void begin_profile(struct otlp_request *request, const struct profile *profile,
			  const struct column *column)
{
	Otlp__ValueType sample_type = value_type(request, column->type, column->unit);
	Otlp__ValueType period_type =
		value_type(request, profile->period_type, profile->value_unit);
	Otlp__Profile heading = OTLP__PROFILE__INIT;

	heading.sample_type = &sample_type;
	heading.period_type = &period_type;
	heading.period = (int64_t)profile->period;
	heading.time_unix_nano = profile->started_at;
	heading.duration_nano = profile->duration;
	otlp_begin_profile(request, &heading);
}

static void send_request(struct encoder *encoder)
{
	if (!encoder->request)
		return;

	g_autoptr(GString) body =
		otlp_request_pack(encoder->request, !encoder->encoding->is_uncompressed);

	encoder->visit("", body, encoder->context);
	g_clear_pointer(&encoder->request, otlp_request_free);
	g_clear_pointer(&encoder->locations, g_free);
	encoder->open_resource = NULL;
}

static void encode_sample(struct encoder *encoder, const char *resource,
			  const struct column *column, uint32_t number)
{
	if (!encoder->request) {
		encoder->request = otlp_request_new();
		encoder->locations = g_new0(int32_t, encoder->profile->locations->len + 1);
	}
	if (encoder->open_resource != resource)
		begin_resource(encoder->request, resource);
	if (encoder->open_resource != resource || encoder->open_column != column)
		begin_profile(encoder->request, encoder->profile, column);
	encoder->open_resource = resource;
	encoder->open_column = column;
	add_sample(encoder, number, column);
	if (otlp_request_size(encoder->request) > MAX_OTLP_REQUEST_SIZE)
		send_request(encoder);
}

/* Gives the numbers of the samples of each resource, whose key is its attributes. */
static GHashTable *group_samples(const struct profile *profile, const struct encoding *encoding)
{
	GHashTable *all = g_hash_table_new_full(hash_name, g_str_equal, g_free,
						(GDestroyNotify)g_array_unref);
	g_autofree GArray **by_thread = g_new0(GArray *, intern_table_count(&profile->threads) + 1);

	for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
		uint32_t thread = profile_sample(profile, i)->thread;

		if (!by_thread[thread]) {
			g_autoptr(GTree) attributes =
				otlp_resource_of(profile_thread(profile, thread), encoding);
			g_autofree char *key = labels_joined(attributes);

			if (!g_hash_table_contains(all, key))
				g_hash_table_insert(all, g_strdup(key),
						    g_array_new(FALSE, FALSE, sizeof(uint32_t)));
			by_thread[thread] = g_hash_table_lookup(all, key);
		}
		g_array_append_val(by_thread[thread], i);
	}
	return all;
}

static GPtrArray *times_by_sample(const struct profile *profile)
{
	GPtrArray *all = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	uint64_t last = profile->started_at + MAX(profile->duration, 1) - 1;

	while (all->len < profile_sample_count(profile))
		g_ptr_array_add(all, g_array_new(FALSE, FALSE, sizeof(uint64_t)));
	for (uint32_t i = 0; i < sample_times_count(profile); i++) {
		struct timed_sample timed = sample_times_at(profile, i);
		uint64_t step = timed.span / MAX(timed.sample.count - 1, 1);

		for (uint64_t n = 0; n < timed.sample.count; n++) {
			uint64_t time = CLAMP(timed.time + n * step, profile->started_at, last);

			g_array_append_val(all->pdata[timed.number], time);
		}
	}
	return all;
}

/* Servers know CPU time as a count of samples with a period. */
static size_t choose_columns(const struct profile *profile, struct column columns[2])
{
	columns[0] = (struct column){ .type = profile->value_type,
				      .unit = profile->value_unit,
				      .offset = offsetof(struct sample, value) };
	columns[1] = (struct column){ .type = profile->objects_type,
				      .unit = "count",
				      .offset = offsetof(struct sample, objects) };
	if (!strcmp(profile->value_type, "cpu") &&
	    profile->sums.value == profile->sums.count * profile->period)
		columns[0] = (struct column){ .type = "samples",
					      .unit = "count",
					      .offset = offsetof(struct sample, count),
					      .has_times = profile_has_times(profile) };
	return *profile->objects_type ? 2 : 1;
}

void otlp_encode(struct profile *profile, const struct encoding *encoding, request_visitor *visit,
		 void *context)
{
	struct column columns[2];
	size_t column_count = choose_columns(profile, columns);
	g_autoptr(GHashTable) resources = group_samples(profile, encoding);
	g_autoptr(GPtrArray) times = columns[0].has_times ? times_by_sample(profile) : NULL;
	struct encoder encoder = { .profile = profile,
				   .encoding = encoding,
				   .visit = visit,
				   .context = context,
				   .times = times };
	GHashTableIter iterator;
	const char *resource;
	const GArray *numbers;

	g_hash_table_iter_init(&iterator, resources);
	while (g_hash_table_iter_next(&iterator, (void **)&resource, (void **)&numbers)) {
		for (size_t column = 0; column < column_count; column++) {
			for (guint i = 0; i < numbers->len; i++)
				encode_sample(&encoder, resource, &columns[column],
					      g_array_index(numbers, uint32_t, i));
		}
	}
	send_request(&encoder);
}
