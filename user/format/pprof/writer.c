#define ZLIB_CONST
#include <zlib.h>

#include "user/format/pprof/parts.h"
#include "user/format/pprof/pprof.h"
#include "user/profile/summary.h"

#define GZIP_WINDOW_BITS (15 + 16)
#define GZIP_MEMORY_LEVEL 8
#define GZIP_LEVEL 3
#define MAX_LABELS (8 + MAX_GIVEN_LABELS)
#define MAX_COLUMNS 3

struct column {
	const char *type;
	const char *unit;
	size_t offset; /* in a sample */
};

/*
 * Protocol buffers that follow each other read as one, so each element is packed as a profile of
 * its own. Memory then does not grow with the depth of all stacks together.
 */
struct writer {
	const struct profile *profile;
	const struct pprof_part *part; /* NULL for a whole profile */
	const GPtrArray *given_labels;
	struct column columns[MAX_COLUMNS];
	size_t column_count;
	char *value_type;
	char *period_type;
	GArray *stack; /* room to work in */
	GString *out;
	z_stream gzip;
	GByteArray *packed;
	GHashTable *string_numbers;
	uint32_t *location_ids; /* 0 until it is written */
	uint32_t *function_ids;
	uint32_t *module_ids;
	uint32_t location_count;
	uint32_t function_count;
	uint32_t module_count;
};

static void compress_packed(struct writer *writer, int flush)
{
	uint8_t chunk[16 * KIB];

	writer->gzip.next_in = writer->packed->data;
	writer->gzip.avail_in = writer->packed->len;
	do {
		writer->gzip.next_out = chunk;
		writer->gzip.avail_out = sizeof(chunk);
		deflate(&writer->gzip, flush);
		g_string_append_len(writer->out, (const char *)chunk,
				    (gssize)(sizeof(chunk) - writer->gzip.avail_out));
	} while (!writer->gzip.avail_out);
	g_byte_array_set_size(writer->packed, 0);
}

static void emit(struct writer *writer, Pprof__Profile part)
{
	guint offset = writer->packed->len;

	part.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor);
	g_byte_array_set_size(writer->packed,
			      offset + (guint)pprof__profile__get_packed_size(&part));
	pprof__profile__pack(&part, writer->packed->data + offset);
	if (writer->packed->len > 64 * KIB)
		compress_packed(writer, Z_NO_FLUSH);
}

static int64_t string_number(struct writer *writer, const char *text)
{
	void *number;

	if (!g_hash_table_lookup_extended(writer->string_numbers, text, NULL, &number)) {
		ProtobufCBinaryData bytes = { .len = strlen(text), .data = (uint8_t *)text };

		number = GUINT_TO_POINTER(g_hash_table_size(writer->string_numbers));
		g_hash_table_insert(writer->string_numbers, (char *)text, number);
		emit(writer, (Pprof__Profile){ .n_string_table = 1, .string_table = &bytes });
	}
	return GPOINTER_TO_UINT(number);
}

static uint64_t module_id(struct writer *writer, uint32_t number)
{
	const struct module *module = profile_module(writer->profile, number);
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;

	if (writer->module_ids[number])
		return writer->module_ids[number];
	mapping.id = writer->module_ids[number] = ++writer->module_count;
	mapping.memory_start = module->start;
	mapping.memory_limit = module->limit;
	mapping.file_offset = module->offset;
	mapping.filename = string_number(writer, module->name);
	mapping.build_id = string_number(writer, module->build_id);
	/* Without this, pprof would name the frames again, from a local file at that path. */
	mapping.has_functions = true;
	emit(writer,
	     (Pprof__Profile){ .n_mapping = 1, .mapping = &(Pprof__Mapping *){ &mapping } });
	return mapping.id;
}

static uint64_t function_id(struct writer *writer, uint32_t number)
{
	const struct function *source = profile_function(writer->profile, number);
	Pprof__Function function = PPROF__FUNCTION__INIT;

	if (writer->function_ids[number])
		return writer->function_ids[number];
	function.id = writer->function_ids[number] = ++writer->function_count;
	function.name = string_number(writer, source->name);
	/* This must differ from the name, or pprof would cut out whatever is in brackets. */
	function.system_name = string_number(writer, source->raw_name);
	function.filename = string_number(writer, source->file);
	function.start_line = (int64_t)source->start_line;
	emit(writer,
	     (Pprof__Profile){ .n_function = 1, .function = &(Pprof__Function *){ &function } });
	return function.id;
}

static uint64_t location_id(struct writer *writer, uint32_t number)
{
	if (writer->location_ids[number])
		return writer->location_ids[number];

	const struct location *source = profile_location(writer->profile, number);
	g_autofree Pprof__Line *lines = g_new(Pprof__Line, source->line_count);
	g_autofree Pprof__Line **pointers = g_new(Pprof__Line *, source->line_count);
	Pprof__Location location = PPROF__LOCATION__INIT;

	for (uint32_t i = 0; i < source->line_count; i++) {
		const struct source_line *line = &profile_lines(writer->profile, source)[i];

		pprof__line__init(pointers[i] = &lines[i]);
		lines[i].function_id = function_id(writer, line->function);
		lines[i].line = line->line;
	}
	location.id = writer->location_ids[number] = ++writer->location_count;
	location.mapping_id = module_id(writer, source->module);
	location.address = source->address;
	location.n_line = source->line_count;
	location.line = pointers;
	emit(writer,
	     (Pprof__Profile){ .n_location = 1, .location = &(Pprof__Location *){ &location } });
	return location.id;
}

struct labels {
	Pprof__Label storage[MAX_LABELS];
	Pprof__Label *pointers[MAX_LABELS];
	size_t count;
};

static void add_label(struct writer *writer, struct labels *labels, const char *key,
		      const char *text, int64_t number)
{
	Pprof__Label *label = &labels->storage[labels->count];

	if (!*text && !number)
		return;
	pprof__label__init(label);
	label->key = string_number(writer, key);
	label->str = string_number(writer, text);
	label->num = number;
	labels->pointers[labels->count++] = label;
}

static void add_labels(struct writer *writer, struct labels *labels, const struct thread *thread)
{
	add_label(writer, labels, "state", thread->state, 0);
	if (writer->part)
		return;
	add_label(writer, labels, "pid", "", thread->pid);
	add_label(writer, labels, "tid", "", thread->tid);
	add_label(writer, labels, "thread", thread->name, 0);
	add_label(writer, labels, "process", thread->process, 0);
	add_label(writer, labels, "runtime", thread->runtime, 0);
	add_label(writer, labels, "container_id", thread->container, 0);
	add_label(writer, labels, "cgroup", thread->cgroup, 0);
	for (guint i = 0; writer->given_labels && i < writer->given_labels->len; i += 2)
		add_label(writer, labels, writer->given_labels->pdata[i],
			  writer->given_labels->pdata[i + 1], 0);
}

static void list_locations(struct writer *writer, uint32_t stack)
{
	g_array_set_size(writer->stack, 0);
	while (stack != EMPTY_STACK) {
		struct stack_node node = *profile_stack(writer->profile, stack);

		if (writer->part && writer->stack->len + 1 == writer->part->max_depth &&
		    node.caller != EMPTY_STACK)
			node = (struct stack_node){ .caller = EMPTY_STACK,
						    .location = writer->part->truncated };

		uint64_t id = location_id(writer, node.location);

		g_array_append_val(writer->stack, id);
		stack = node.caller;
	}
}

static void write_sample(struct writer *writer, const struct sample *source)
{
	int64_t values[MAX_COLUMNS];
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	struct labels labels;

	labels.count = 0;
	for (size_t i = 0; i < writer->column_count; i++)
		memcpy(&values[i], (const char *)source + writer->columns[i].offset,
		       sizeof(*values));
	list_locations(writer, source->stack);
	add_labels(writer, &labels, profile_thread(writer->profile, source->thread));
	sample.n_location_id = writer->stack->len;
	sample.location_id = (uint64_t *)writer->stack->data;
	sample.n_value = writer->column_count;
	sample.value = values;
	sample.n_label = labels.count;
	sample.label = labels.pointers;
	emit(writer, (Pprof__Profile){ .n_sample = 1, .sample = &(Pprof__Sample *){ &sample } });
}

static void add_column(struct writer *writer, const char *type, const char *unit, size_t offset)
{
	writer->columns[writer->column_count++] =
		(struct column){ .type = type, .unit = unit, .offset = offset };
}

/* Servers refuse a dash in a type, and file whatever has "samples" under CPU or wall time. */
static void choose_columns(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	char dash = writer->part ? '_' : '-';

	writer->value_type = g_strdelimit(g_strdup(profile->value_type), "-", dash);
	writer->period_type = g_strdelimit(g_strdup(profile->period_type), "-", dash);
	if (!writer->part || !strcmp(profile->value_unit, "nanoseconds"))
		add_column(writer, "samples", "count", offsetof(struct sample, count));
	if (*profile->objects_type)
		add_column(writer, profile->objects_type, "count",
			   offsetof(struct sample, objects));
	add_column(writer, writer->value_type, profile->value_unit, offsetof(struct sample, value));
}

static Pprof__ValueType value_type(struct writer *writer, const char *type, const char *unit)
{
	Pprof__ValueType value = PPROF__VALUE_TYPE__INIT;

	value.type = string_number(writer, type);
	value.unit = string_number(writer, unit);
	return value;
}

static void write_header(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	Pprof__ValueType period = value_type(writer, writer->period_type, profile->value_unit);

	for (size_t i = 0; i < writer->column_count; i++) {
		Pprof__ValueType type =
			value_type(writer, writer->columns[i].type, writer->columns[i].unit);

		emit(writer, (Pprof__Profile){ .n_sample_type = 1,
					       .sample_type = &(Pprof__ValueType *){ &type } });
	}
	emit(writer, (Pprof__Profile){
			     .time_nanos = (int64_t)(writer->part ? writer->part->started_at
								  : profile->started_at),
			     .duration_nanos = (int64_t)profile->duration,
			     .period_type = &period,
			     .period = (int64_t)profile->period,
		     });
}

/* pprof takes the first mapping for the main program. */
static void write_main_module(struct writer *writer)
{
	for (uint32_t i = 0; i < intern_table_count(&writer->profile->modules); i++) {
		const char *name = profile_module(writer->profile, i)->name;

		if (*name == '/' && !strstr(name, ".so")) {
			module_id(writer, i);
			return;
		}
	}
}

static void start_writing(struct writer *writer)
{
	const struct profile *profile = writer->profile;

	writer->packed = g_byte_array_new();
	writer->stack = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	writer->string_numbers = g_hash_table_new(g_str_hash, g_str_equal);
	writer->location_ids = g_new0(uint32_t, profile->locations->len + 1);
	writer->function_ids = g_new0(uint32_t, intern_table_count(&profile->functions) + 1);
	writer->module_ids = g_new0(uint32_t, intern_table_count(&profile->modules) + 1);
	deflateInit2(&writer->gzip, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
		     Z_DEFAULT_STRATEGY);
	string_number(writer, "");
	choose_columns(writer);
	write_header(writer);
}

static void finish_writing(struct writer *writer)
{
	compress_packed(writer, Z_FINISH);
	deflateEnd(&writer->gzip);
	g_byte_array_unref(writer->packed);
	g_array_unref(writer->stack);
	g_hash_table_unref(writer->string_numbers);
	g_free(writer->location_ids);
	g_free(writer->function_ids);
	g_free(writer->module_ids);
	g_free(writer->value_type);
	g_free(writer->period_type);
}

void pprof_write(const struct profile *profile, const struct render_options *options, GString *out)
{
	g_autofree char *quality = quality_line(profile);
	g_autofree char *comment = g_strconcat("jitprof: ", quality, NULL);
	struct writer writer = { .profile = profile, .given_labels = options->labels, .out = out };

	start_writing(&writer);
	write_main_module(&writer);
	for (uint32_t i = 0; i < profile_sample_count(profile); i++)
		write_sample(&writer, profile_sample(profile, i));

	Pprof__Extras *extras = pprof_build_extras(profile, writer.location_ids);
	int64_t comment_number = string_number(&writer, comment);

	emit(&writer,
	     (Pprof__Profile){ .n_comment = 1, .comment = &comment_number, .jitprof = extras });
	pprof_free_extras(extras);
	finish_writing(&writer);
}

size_t pprof_write_part(const struct profile *profile, const struct pprof_part *part, GString *out)
{
	struct writer writer = { .profile = profile, .part = part, .out = out };
	size_t count = 0;

	start_writing(&writer);
	while (count < part->count && writer.gzip.total_in + writer.packed->len < part->max_size)
		write_sample(&writer, &part->samples[count++]);
	finish_writing(&writer);
	return count;
}

const struct format pprof_format = {
	.name = "pprof",
	.extensions = { ".pb.gz", ".pprof" },
	.is_binary = true,
	.write = pprof_write,
	.reader = &pprof_reader,
};
