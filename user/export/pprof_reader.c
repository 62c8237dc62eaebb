/*
 * Fields may come in any order but refer to each other, so there is a pass for each kind. One
 * element is unpacked at a time: a whole file would take many times its size.
 */
#include <inttypes.h>

#include "resolve/byte_reader.h"
#include "resolve/demangle.h"
#include "user/export/input_file.h"
#include "user/export/pprof.h"
#include "user/export/pprof_parts.h"

#define MAX_ELEMENT_SIZE (256 * MIB)
#define MAX_SAMPLE_TYPES 64
#define MAX_INLINED_LINES 1024
/* Any number of functions and frames can share one string. */
#define MAX_STRING_SIZE (16 * KIB)

enum wire_type {
	WIRE_NUMBER = 0,
	WIRE_64_BITS = 1,
	WIRE_BYTES = 2,
	WIRE_32_BITS = 5,
};

struct field {
	uint64_t number;
	uint64_t value;
	const uint8_t *bytes; /* `value` of them, or NULL */
};

struct reader {
	struct pprof_parts parts;
	struct byte_reader file;
	Pprof__ValueType types[MAX_SAMPLE_TYPES];
	size_t type_count;
	size_t value_index;
	size_t count_index;   /* type_count if there is none */
	size_t objects_index; /* the same */
	uint32_t earlier_locations;
	uint64_t period;
	uint32_t newer_version;
	bool has_negative_values;
	const char *program; /* stands in for a process label */
};

static const char *pprof_string(struct pprof_parts *parts, int64_t index)
{
	parts->is_corrupt |= (uint64_t)index >= parts->strings->len;
	return parts->is_corrupt ? "" : parts->strings->pdata[index];
}

uint32_t pprof_number(struct pprof_parts *parts, GHashTable *numbers, uint64_t id)
{
	uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, GSIZE_TO_POINTER(id)));

	parts->is_corrupt |= !number;
	return number ? number - 1 : 0;
}

static void note_number(struct pprof_parts *parts, GHashTable *numbers, uint64_t id,
			uint32_t number)
{
	parts->is_corrupt |=
		!g_hash_table_insert(numbers, GSIZE_TO_POINTER(id), GUINT_TO_POINTER(number + 1)) ||
		!id;
}

static bool next_field(struct reader *reader, struct byte_reader *file, const char *name,
		       struct field *field)
{
	uint64_t wanted =
		protobuf_c_message_descriptor_get_field_by_name(&pprof__profile__descriptor, name)
			->id;

	while (!reader->parts.is_corrupt && byte_reader_left(file)) {
		uint64_t key = byte_reader_leb128(file);
		enum wire_type type = key & 7;

		*field = (struct field){ .number = key >> 3 };
		if (type == WIRE_NUMBER || type == WIRE_BYTES)
			field->value = byte_reader_leb128(file);
		else
			byte_reader_take(file, type == WIRE_64_BITS   ? 8
					       : type == WIRE_32_BITS ? 4
								      : SIZE_MAX);
		if (type == WIRE_BYTES)
			field->bytes = byte_reader_take(file, field->value);
		reader->parts.is_corrupt |= file->failed || !field->number;
		if (!file->failed && field->number == wanted)
			return true;
	}
	return false;
}

static uint64_t number_field(struct reader *reader, const char *name)
{
	struct byte_reader file = reader->file;
	struct field field = { 0 };

	return next_field(reader, &file, name, &field) && !field.bytes ? field.value : 0;
}

static void read_all(struct reader *reader, const char *name,
		     void (*add)(struct reader *, const void *))
{
	const ProtobufCMessageDescriptor *descriptor =
		protobuf_c_message_descriptor_get_field_by_name(&pprof__profile__descriptor, name)
			->descriptor;
	struct byte_reader file = reader->file;
	struct field field;

	while (next_field(reader, &file, name, &field)) {
		ProtobufCMessage *message =
			field.bytes && field.value <= MAX_ELEMENT_SIZE
				? protobuf_c_message_unpack(descriptor, NULL, field.value,
							    field.bytes)
				: NULL;

		reader->parts.is_corrupt |= !message;
		if (message)
			add(reader, message);
		protobuf_c_message_free_unpacked(message, NULL);
	}
}

static void read_strings(struct reader *reader, GStringChunk *storage)
{
	struct byte_reader file = reader->file;
	struct field field;

	while (next_field(reader, &file, "string_table", &field))
		g_ptr_array_add(reader->parts.strings,
				field.bytes && field.value
					? g_string_chunk_insert_len(
						  storage, (const char *)field.bytes,
						  (gssize)MIN(field.value, MAX_STRING_SIZE))
					: "");
	reader->parts.is_corrupt |= *pprof_string(&reader->parts, 0) != '\0';
}

static void add_type(struct reader *reader, const void *message)
{
	reader->parts.is_corrupt |= reader->type_count == MAX_SAMPLE_TYPES;
	if (!reader->parts.is_corrupt)
		reader->types[reader->type_count++] = *(const Pprof__ValueType *)message;
}

static void add_mapping(struct reader *reader, const void *message)
{
	const Pprof__Mapping *mapping = message;
	struct pprof_parts *parts = &reader->parts;
	struct module module = { .name = pprof_string(parts, mapping->filename),
				 .build_id = pprof_string(parts, mapping->build_id),
				 .start = mapping->memory_start,
				 .limit = mapping->memory_limit,
				 .offset = mapping->file_offset };

	if (!reader->program)
		reader->program = strrchr(module.name, '/') ? strrchr(module.name, '/') + 1 : "";
	note_number(parts, parts->modules, mapping->id, profile_add_module(parts->profile, module));
}

static void add_function(struct reader *reader, const void *message)
{
	const Pprof__Function *saved = message;
	struct pprof_parts *parts = &reader->parts;
	struct function function = { pprof_string(parts, saved->name),
				     pprof_string(parts, saved->system_name),
				     pprof_string(parts, saved->filename),
				     (uint64_t)saved->start_line };
	/* Other tools leave demangling to the reader. */
	g_autofree char *demangled = !*function.name || !strcmp(function.name, function.raw_name)
					     ? demangle_symbol(function.raw_name)
					     : NULL;

	function.name = demangled ? demangled : function.name;
	note_number(parts, parts->functions, saved->id,
		    profile_add_function(parts->profile, function));
}

static void name_by_address(struct profile *profile, uint32_t number)
{
	const struct location *location = profile_location(profile, number);
	const struct module *module = profile_module(profile, location->module);
	g_autofree char *file = g_path_get_basename(module->name);
	g_autofree char *name =
		*module->name ? g_strdup_printf("%s+0x%" PRIx64, file,
						location->address - module->start + module->offset)
			      : g_strdup_printf("0x%" PRIx64, location->address);

	profile_set_name(profile, number, name);
}

static void add_location(struct reader *reader, const void *message)
{
	const Pprof__Location *saved = message;
	struct pprof_parts *parts = &reader->parts;
	uint32_t module = g_hash_table_contains(parts->modules, GSIZE_TO_POINTER(saved->mapping_id))
				  ? pprof_number(parts, parts->modules, saved->mapping_id)
				  : profile_add_module(parts->profile,
						       (struct module){ .limit = UINT64_MAX });
	struct location location = { saved->address, module,
				     .line_count = (uint32_t)saved->n_line };
	uint32_t number;
	struct source_line lines[MAX_INLINED_LINES];

	parts->is_corrupt |= saved->n_line > MAX_INLINED_LINES;
	for (size_t i = 0; i < saved->n_line && !parts->is_corrupt; i++)
		lines[i] = (struct source_line){ pprof_number(parts, parts->functions,
							      saved->line[i]->function_id),
						 (uint32_t)MAX(saved->line[i]->line, 0) };
	if (saved->n_line && !parts->is_corrupt) {
		number = profile_add_read_location(parts->profile, reader->earlier_locations,
						   location, lines);
	} else {
		number = profile_add_location(parts->profile, module, saved->address);
		name_by_address(parts->profile, number);
	}
	note_number(parts, parts->locations, saved->id, number);
}

static uint32_t add_thread(struct reader *reader, const Pprof__Sample *sample)
{
	struct thread thread = { .process = reader->program };
	const struct {
		const char *key;
		const char **text;
	} labels[] = { { "thread", &thread.name },     { "process", &thread.process },
		       { "runtime", &thread.runtime }, { "container_id", &thread.container },
		       { "cgroup", &thread.cgroup },   { "state", &thread.state } };

	for (size_t i = 0; i < sample->n_label; i++) {
		const char *key = pprof_string(&reader->parts, sample->label[i]->key);

		if (!strcmp(key, "pid") || !strcmp(key, "tid"))
			*(*key == 'p' ? &thread.pid : &thread.tid) =
				(uint32_t)sample->label[i]->num;
		for (size_t j = 0; j < G_N_ELEMENTS(labels); j++) {
			if (!strcmp(key, labels[j].key))
				*labels[j].text =
					pprof_string(&reader->parts, sample->label[i]->str);
		}
	}
	return profile_add_thread(reader->parts.profile, thread);
}

static void add_sample(struct reader *reader, const void *message)
{
	const Pprof__Sample *saved = message;
	struct pprof_parts *parts = &reader->parts;
	struct sample sample = { .thread = add_thread(reader, saved) };
	size_t depth = 0;

	parts->is_corrupt |= saved->n_value != reader->type_count;
	for (size_t i = saved->n_location_id; i-- > 0;) {
		uint32_t location = pprof_number(parts, parts->locations, saved->location_id[i]);

		if (parts->is_corrupt)
			return;
		/* Views make a frame of each inlined function. */
		depth += profile_location(parts->profile, location)->line_count;
		parts->is_corrupt = depth > MAX_INPUT_DEPTH;
		sample.stack = profile_add_call(parts->profile, sample.stack, location);
	}
	if (parts->is_corrupt)
		return;
	reader->has_negative_values |= saved->value[reader->value_index] < 0;
	sample.value = (uint64_t)saved->value[reader->value_index];
	sample.count = reader->count_index < reader->type_count
			       ? (uint64_t)MAX(saved->value[reader->count_index], 0)
			       : MAX(sample.value / MAX(reader->period, 1), sample.value != 0);
	if (reader->objects_index < reader->type_count)
		sample.objects = (uint64_t)MAX(saved->value[reader->objects_index], 0);
	if (sample.count || sample.value)
		profile_add_sample(parts->profile, sample);
}

static void add_extras(struct reader *reader, const void *message)
{
	const Pprof__Extras *extras = message;

	if (extras->format_version > PPROF_FORMAT_VERSION)
		reader->newer_version = extras->format_version;
	else
		pprof_read_extras(&reader->parts, extras);
}

/* pprof shows the last type unless the file names another, and a count goes first. */
static void choose_types(struct reader *reader)
{
	const char *chosen =
		pprof_string(&reader->parts, (int64_t)number_field(reader, "default_sample_type"));

	reader->value_index = reader->type_count - 1;
	reader->objects_index = reader->type_count;
	for (size_t i = 0; i < reader->type_count; i++) {
		const char *type = pprof_string(&reader->parts, reader->types[i].type);

		if (*chosen && !strcmp(type, chosen))
			reader->value_index = i;
		if (!strcmp(type, ALLOCATED_OBJECTS))
			reader->objects_index = i;
	}
	reader->count_index = reader->type_count;
	for (size_t i = 0; i <= reader->value_index; i++) {
		if (!strcmp(pprof_string(&reader->parts, reader->types[i].unit), "count") &&
		    reader->count_index > 0)
			reader->count_index = i;
	}
}

static void read_times(struct reader *reader)
{
	struct profile *profile = reader->parts.profile;
	uint64_t started_at = number_field(reader, "time_nanos");

	reader->period = number_field(reader, "period");
	profile->period = MAX(profile->period, reader->period);
	profile->duration += number_field(reader, "duration_nanos");
	if (started_at && (!profile->started_at || started_at < profile->started_at))
		profile->started_at = started_at;
}

bool pprof_read(const uint8_t *bytes, size_t size, struct profile **profile, GError **error)
{
	g_autoptr(GStringChunk) storage = g_string_chunk_new(64 * KIB);
	g_autoptr(GPtrArray) strings = g_ptr_array_new();
	g_autoptr(GHashTable) modules = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) locations = g_hash_table_new(NULL, NULL);
	struct reader reader = { .parts = { NULL, strings, modules, functions, locations, false },
				 .file = { .bytes = bytes, .size = size } };
	struct pprof_parts *parts = &reader.parts;

	read_strings(&reader, storage);
	read_all(&reader, "sample_type", add_type);
	if (parts->is_corrupt || !reader.type_count)
		return fail(error,
			    "it is cut short or corrupt, or is neither pprof nor folded stacks");
	choose_types(&reader);
	if (!input_expect_type(profile, pprof_string(parts, reader.types[reader.value_index].type),
			       pprof_string(parts, reader.types[reader.value_index].unit), error))
		return false;
	parts->profile = *profile;
	reader.earlier_locations = (*profile)->locations->len;
	read_times(&reader);
	read_all(&reader, "mapping", add_mapping);
	read_all(&reader, "function", add_function);
	read_all(&reader, "location", add_location);
	read_all(&reader, "sample", add_sample);
	read_all(&reader, "jitprof", add_extras);
	if (reader.newer_version)
		return fail(error, "it has format version %u; upgrade jitprof",
			    reader.newer_version);
	if (reader.has_negative_values)
		return fail(
			error,
			"it has negative values; give the two profiles to jitprof diff instead");
	return !parts->is_corrupt ||
	       fail(error, "it is a corrupt pprof file, or one with a stack over %d frames",
		    MAX_INPUT_DEPTH);
}
