#define ZLIB_CONST
#include <zlib.h>

#include "user/export/pprof.h"
#include "user/export/pprof_parts.h"
#include "user/profile/summary.h"

#define GZIP_WINDOW_BITS (15 + 16)
#define GZIP_MEMORY_LEVEL 8
#define GZIP_LEVEL 3
#define MAX_LABELS 7

/*
 * Protocol buffers that follow each other read as one, so each element is packed as a profile of
 * its own. Memory then does not grow with the depth of all stacks together.
 */
struct writer {
	const struct profile *profile;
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
		ProtobufCBinaryData bytes = { strlen(text), (uint8_t *)text };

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
	/* Or pprof would name the frames again, from whatever is at that path where it runs. */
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
	/* Never equal to the name: pprof would then cut out whatever is in brackets. */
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

static void write_sample(struct writer *writer, const struct sample *source, GArray *ids)
{
	const struct thread *thread = profile_thread(writer->profile, source->thread);
	int64_t values[] = { (int64_t)source->count, (int64_t)source->value };
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	struct labels labels = { .count = 0 };

	g_array_set_size(ids, 0);
	for (uint32_t stack = source->stack; stack != EMPTY_STACK;) {
		const struct stack_node *node = profile_stack(writer->profile, stack);
		uint64_t id = location_id(writer, node->location);

		g_array_append_val(ids, id);
		stack = node->caller;
	}
	add_label(writer, &labels, "pid", "", thread->pid);
	add_label(writer, &labels, "tid", "", thread->tid);
	add_label(writer, &labels, "thread", thread->name, 0);
	add_label(writer, &labels, "process", thread->process, 0);
	add_label(writer, &labels, "runtime", thread->runtime, 0);
	add_label(writer, &labels, "container_id", thread->container, 0);
	add_label(writer, &labels, "cgroup", thread->cgroup, 0);
	sample.n_location_id = ids->len;
	sample.location_id = (uint64_t *)ids->data;
	sample.n_value = G_N_ELEMENTS(values);
	sample.value = values;
	sample.n_label = labels.count;
	sample.label = labels.pointers;
	emit(writer, (Pprof__Profile){ .n_sample = 1, .sample = &(Pprof__Sample *){ &sample } });
}

static Pprof__ValueType value_type(struct writer *writer, const char *type, const char *unit)
{
	Pprof__ValueType value = PPROF__VALUE_TYPE__INIT;

	value.type = string_number(writer, type);
	value.unit = string_number(writer, unit);
	return value;
}

static void write_header(struct writer *writer, const char *comment_text)
{
	const struct profile *profile = writer->profile;
	Pprof__ValueType count = value_type(writer, "samples", "count");
	Pprof__ValueType value = value_type(writer, profile->value_type, profile->value_unit);
	int64_t comment = string_number(writer, comment_text);

	emit(writer, (Pprof__Profile){
			     .n_sample_type = 2,
			     .sample_type = (Pprof__ValueType *[]){ &count, &value },
			     .time_nanos = (int64_t)profile->started_at,
			     .duration_nanos = (int64_t)profile->duration,
			     .period_type = &value,
			     .period = (int64_t)profile->period,
			     .n_comment = 1,
			     .comment = &comment,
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

void pprof_write(const struct profile *profile, const struct render_options *options G_GNUC_UNUSED,
		 GString *out)
{
	g_autoptr(GHashTable) string_numbers = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GByteArray) packed = g_byte_array_new();
	g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autofree uint32_t *location_ids = g_new0(uint32_t, profile->locations->len + 1);
	g_autofree uint32_t *function_ids =
		g_new0(uint32_t, intern_table_count(&profile->functions) + 1);
	g_autofree uint32_t *module_ids =
		g_new0(uint32_t, intern_table_count(&profile->modules) + 1);
	g_autofree char *quality = quality_line(profile);
	g_autofree char *comment = g_strconcat("jitprof: ", quality, NULL);
	struct writer writer = {
		.profile = profile,
		.out = out,
		.packed = packed,
		.string_numbers = string_numbers,
		.location_ids = location_ids,
		.function_ids = function_ids,
		.module_ids = module_ids,
	};

	deflateInit2(&writer.gzip, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
		     Z_DEFAULT_STRATEGY);
	string_number(&writer, "");
	write_header(&writer, comment);
	write_main_module(&writer);
	for (uint32_t i = 0; i < profile_sample_count(profile); i++)
		write_sample(&writer, profile_sample(profile, i), ids);

	Pprof__Extras *extras = pprof_build_extras(profile, location_ids);

	emit(&writer, (Pprof__Profile){ .jitprof = extras });
	pprof_free_extras(extras);
	compress_packed(&writer, Z_FINISH);
	deflateEnd(&writer.gzip);
}
