#define ZLIB_CONST
#include <zlib.h>

#include "user/format/pprof/parts.h"
#include "user/format/pprof/pprof.h"
#include "user/format/pprof/wire.h"
#include "user/profile/heap_summary.h"
#include "user/profile/heap_values.h"
#include "user/profile/labels.h"
#include "user/profile/summary.h"

#define GZIP_WINDOW_BITS (15 + 16)
#define GZIP_MEMORY_LEVEL 8
#define GZIP_LEVEL 1
#define MAX_COLUMNS 5
#define MAX_NUMBERS_SIZE (8 * MAX_FIELD_SIZE) /* of a message that has only numbers */
#define CHUNK_SIZE (64 * KIB)

struct buffer {
	uint8_t *bytes;
	size_t size;
	size_t capacity;
};

/* Where a thread's labels are in the writer's buffer of them. */
struct thread_labels {
	size_t start;
	uint32_t size;
	bool is_made;
};

struct column {
	const char *type;
	const char *unit;
	size_t offset; /* in a sample */
	bool is_live;  /* it is of the part of the sample that is in use */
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
	/* These are room to work in. */
	struct buffer stack;
	struct buffer message;
	GString *out;
	z_stream gzip;
	struct buffer packed;
	struct buffer labels;
	struct thread_labels *threads;
	struct string_pool label_texts;
	struct intern_table strings; /* by address, since a profile has one copy of each */
	uint32_t *location_ids;	     /* 0 until it is written */
	uint32_t *function_ids;
	uint32_t *module_ids;
	uint32_t location_count;
	uint32_t function_count;
	uint32_t module_count;
};

/* Gives the end of the buffer, with room for this much more. */
static uint8_t *reserve(struct buffer *buffer, size_t size)
{
	if (buffer->size + size > buffer->capacity) {
		buffer->capacity = 2 * (buffer->size + size);
		buffer->bytes = g_realloc(buffer->bytes, buffer->capacity);
	}
	return buffer->bytes + buffer->size;
}

static void end_at(struct buffer *buffer, const uint8_t *end)
{
	buffer->size = (size_t)(end - buffer->bytes);
}

static void compress_packed(struct writer *writer, int flush)
{
	uint8_t chunk[16 * KIB];

	writer->gzip.next_in = writer->packed.bytes;
	writer->gzip.avail_in = (uInt)writer->packed.size;
	do {
		writer->gzip.next_out = chunk;
		writer->gzip.avail_out = sizeof(chunk);
		deflate(&writer->gzip, flush);
		g_string_append_len(writer->out, (const char *)chunk,
				    (gssize)(sizeof(chunk) - writer->gzip.avail_out));
	} while (!writer->gzip.avail_out);
	writer->packed.size = 0;
}

static void end_element(struct writer *writer, const uint8_t *end)
{
	end_at(&writer->packed, end);
	if (writer->packed.size > CHUNK_SIZE)
		compress_packed(writer, Z_NO_FLUSH);
}

static void emit(struct writer *writer, Pprof__Profile part)
{
	part.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor);

	uint8_t *next = reserve(&writer->packed, pprof__profile__get_packed_size(&part));

	end_element(writer, next + pprof__profile__pack(&part, next));
}

static void emit_bytes(struct writer *writer, enum field_number field, const void *bytes,
		       size_t size)
{
	end_element(writer,
		    put_bytes(reserve(&writer->packed, MAX_FIELD_SIZE + size), field, bytes, size));
}

static void emit_numbers(struct writer *writer, enum field_number field, const uint64_t *numbers,
			 size_t count)
{
	end_element(writer,
		    put_message(reserve(&writer->packed, MAX_NUMBERS_SIZE), field, numbers, count));
}

static uint32_t string_number(struct writer *writer, const char *text)
{
	uint32_t count = intern_table_count(&writer->strings);

	if (!*text && count)
		return 0;

	uint32_t number = intern_table_add(&writer->strings, (const void *)&text);

	if (number == count)
		emit_bytes(writer, PROFILE_STRING, text, strlen(text));
	return number;
}

static uint64_t module_id(struct writer *writer, uint32_t number)
{
	if (writer->module_ids[number])
		return writer->module_ids[number];

	const struct module *module = profile_module(writer->profile, number);
	uint32_t id = writer->module_ids[number] = ++writer->module_count;
	uint32_t name = string_number(writer, module->name);
	uint32_t build_id = string_number(writer, module->build_id);
	/* Without this, pprof would name the frames again, from a local file at that path. */
	const bool has_functions = true;
	uint64_t fields[] = { id,   module->start, module->limit, module->offset,
			      name, build_id,	   has_functions };

	emit_numbers(writer, PROFILE_MAPPING, fields, G_N_ELEMENTS(fields));
	return id;
}

static uint64_t function_id(struct writer *writer, uint32_t number)
{
	if (writer->function_ids[number])
		return writer->function_ids[number];

	const struct function *function = profile_function(writer->profile, number);
	uint32_t id = writer->function_ids[number] = ++writer->function_count;
	uint32_t name = string_number(writer, function->name);
	/* This must differ from the name, or pprof would cut out whatever is in brackets. */
	uint32_t system_name = string_number(writer, function->raw_name);
	uint32_t file = string_number(writer, function->file);
	uint64_t fields[] = { id, name, system_name, file, function->start_line };

	emit_numbers(writer, PROFILE_FUNCTION, fields, G_N_ELEMENTS(fields));
	return id;
}

static void write_location(struct writer *writer, uint32_t number)
{
	const struct location *location = profile_location(writer->profile, number);
	const struct source_line *lines = profile_lines(writer->profile, location);
	uint8_t *start = reserve(&writer->message, 4 * MAX_FIELD_SIZE * (location->line_count + 1));
	uint8_t *next = start;

	writer->location_ids[number] = ++writer->location_count;
	next = put_number(next, LOCATION_ID, writer->location_count);
	next = put_number(next, LOCATION_MAPPING_ID, module_id(writer, location->module));
	next = put_number(next, LOCATION_ADDRESS, location->address);
	for (uint32_t i = 0; i < location->line_count; i++) {
		uint64_t fields[] = { function_id(writer, lines[i].function), lines[i].line,
				      lines[i].column };

		next = put_message(next, LOCATION_LINE, fields, G_N_ELEMENTS(fields));
	}
	emit_bytes(writer, PROFILE_LOCATION, start, (size_t)(next - start));
}

static void add_label(struct writer *writer, const char *key, const char *text, uint64_t number)
{
	if (!*text && !number)
		return;

	uint32_t key_number = string_number(writer, key);
	uint64_t fields[] = { key_number, string_number(writer, text), number };

	end_at(&writer->labels, put_message(reserve(&writer->labels, MAX_NUMBERS_SIZE),
					    SAMPLE_LABEL, fields, G_N_ELEMENTS(fields)));
}

static void add_labels(struct writer *writer, const struct thread *thread)
{
	if (writer->part) {
		add_label(writer, "state", thread->state, 0);
		return;
	}

	g_autoptr(GTree) labels = thread_labels(thread);

	labels_set_all(labels, writer->given_labels);
	add_label(writer, "pid", "", thread->pid);
	add_label(writer, "tid", "", thread->tid);
	/* Strings are told apart by their addresses, so these have to last. */
	FOR_EACH_LABEL (label, labels)
		add_label(writer, string_pool_add(&writer->label_texts, g_tree_node_key(label)),
			  string_pool_add(&writer->label_texts, g_tree_node_value(label)), 0);
}

static struct thread_labels labels_of(struct writer *writer, uint32_t thread)
{
	struct thread_labels *labels = &writer->threads[thread];

	if (!labels->is_made) {
		labels->start = writer->labels.size;
		add_labels(writer, profile_thread(writer->profile, thread));
		labels->size = (uint32_t)(writer->labels.size - labels->start);
		labels->is_made = true;
	}
	return *labels;
}

static void list_locations(struct writer *writer, uint32_t stack)
{
	size_t max_depth = writer->part ? writer->part->max_depth : 0;

	writer->stack.size = 0;
	for (size_t depth = 1; stack != EMPTY_STACK; depth++) {
		struct stack_node node = *profile_stack(writer->profile, stack);

		if (writer->part && depth == max_depth && node.caller != EMPTY_STACK)
			node = (struct stack_node){ .caller = EMPTY_STACK,
						    .location = writer->part->truncated };
		if (!writer->location_ids[node.location])
			write_location(writer, node.location);
		end_at(&writer->stack, put_varint(reserve(&writer->stack, MAX_VARINT_SIZE),
						  writer->location_ids[node.location]));
		stack = node.caller;
	}
}

static void write_sample(struct writer *writer, const struct sample *sample,
			 const struct sample *live)
{
	uint8_t values[MAX_COLUMNS * MAX_VARINT_SIZE];
	uint8_t *values_end = values;

	for (size_t i = 0; i < writer->column_count; i++) {
		const struct sample *source = live && writer->columns[i].is_live ? live : sample;
		uint64_t value;

		memcpy(&value, (const char *)source + writer->columns[i].offset, sizeof(value));
		values_end = put_varint(values_end, value);
	}
	list_locations(writer, sample->stack);

	struct thread_labels labels = labels_of(writer, sample->thread);
	uint8_t *start = reserve(&writer->message, 2 * MAX_FIELD_SIZE + writer->stack.size +
							   sizeof(values) + labels.size);
	uint8_t *next = start;

	if (writer->stack.size)
		next = put_bytes(next, SAMPLE_LOCATION_IDS, writer->stack.bytes,
				 writer->stack.size);
	next = put_bytes(next, SAMPLE_VALUES, values, (size_t)(values_end - values));
	if (labels.size)
		next = mempcpy(next, writer->labels.bytes + labels.start, labels.size);
	emit_bytes(writer, PROFILE_SAMPLE, start, (size_t)(next - start));
}

static struct column *add_column(struct writer *writer, const char *type, const char *unit,
				 size_t offset)
{
	struct column *column = &writer->columns[writer->column_count++];

	*column = (struct column){ .type = type, .unit = unit, .offset = offset };
	return column;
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
	if (!profile->heap || writer->part)
		return;
	add_column(writer, LIVE_OBJECTS, "count", offsetof(struct sample, objects))->is_live = true;
	add_column(writer, LIVE_BYTES, "bytes", offsetof(struct sample, value))->is_live = true;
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

	intern_table_init(&writer->strings, sizeof(const char *), sizeof(const char *));
	writer->label_texts = string_pool_new();
	writer->threads = g_new0(struct thread_labels, intern_table_count(&profile->threads) + 1);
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
	g_free(writer->stack.bytes);
	g_free(writer->message.bytes);
	g_free(writer->packed.bytes);
	g_free(writer->labels.bytes);
	g_free(writer->threads);
	string_pool_clear(&writer->label_texts);
	intern_table_clear(&writer->strings);
	g_free(writer->location_ids);
	g_free(writer->function_ids);
	g_free(writer->module_ids);
	g_free(writer->value_type);
	g_free(writer->period_type);
}

void pprof_write(const struct profile *profile, const struct render_options *options, GString *out)
{
	g_autofree char *quality = quality_line(profile);
	g_autofree char *heap = profile->heap ? heap_summary(profile) : NULL;
	g_autofree char *comment = g_strconcat("jitprof: ", quality, heap ? ". " : "", heap, NULL);
	g_autofree struct sample *live = profile->heap ? heap_live_samples(profile) : NULL;
	struct writer writer = { .profile = profile, .given_labels = options->labels, .out = out };

	start_writing(&writer);
	write_main_module(&writer);
	for (uint32_t i = 0; i < profile_sample_count(profile); i++)
		write_sample(&writer, profile_sample(profile, i), live ? &live[i] : NULL);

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
	while (count < part->count && writer.gzip.total_in + writer.packed.size < part->max_size)
		write_sample(&writer, &part->samples[count++], NULL);
	finish_writing(&writer);
	return count;
}

const struct format pprof_format = {
	.name = "pprof",
	.extensions = { ".pb.gz", ".pprof" },
	.is_binary = true,
	.takes_whole_heap = true,
	.write = pprof_write,
	.reader = &pprof_reader,
};
