#include "user/format/pprof/elements.h"

#include "user/format/pprof/fields.h"
#include "user/format/pprof/usual_sample.h"

/* Unpacked, for every element but jitprof's own field. The deepest stack takes 5 MiB. */
#define MAX_ELEMENT_MEMORY (16 * MIB)
#define COST_OF_ALLOCATION 32

static bool next_field(struct pprof_elements *elements, struct byte_reader *file, uint32_t wanted,
		       struct field *field)
{
	while (!elements->parts->is_corrupt && byte_reader_left(file)) {
		elements->parts->is_corrupt |= !read_field_head(file, field);
		if (field->type == WIRE_BYTES)
			field->bytes = byte_reader_take(file, field->value);
		elements->parts->is_corrupt |= file->failed;
		if (!elements->parts->is_corrupt && field->number == wanted)
			return true;
	}
	return false;
}

void elements_init(struct pprof_elements *elements, struct pprof_parts *parts, const uint8_t *bytes,
		   size_t size)
{
	struct byte_reader file = { .bytes = bytes, .size = size };
	struct field field;

	*elements = (struct pprof_elements){ .parts = parts, .file = file };
	while (!elements->parts->is_corrupt && byte_reader_left(&file)) {
		size_t start = file.position;

		elements->parts->is_corrupt |= !read_field_head(&file, &field);
		if (field.type == WIRE_BYTES)
			byte_reader_take(&file, field.value);
		elements->parts->is_corrupt |= file.failed;

		struct extent *extent = &elements->extents[MIN(field.number, OTHER_FIELDS)];

		extent->start = extent->end ? extent->start : start;
		extent->end = file.position;
	}
}

static struct byte_reader fields_numbered(const struct pprof_elements *elements, uint32_t number)
{
	struct extent extent = elements->extents[MIN(number, OTHER_FIELDS)];

	return (struct byte_reader){ .bytes = elements->file.bytes,
				     .size = extent.end,
				     .position = extent.start };
}

uint64_t elements_number(struct pprof_elements *elements, const char *name)
{
	uint32_t wanted = field_named(name)->id;
	struct byte_reader file = fields_numbered(elements, wanted);
	struct field field = { 0 };

	return next_field(elements, &file, wanted, &field) && !field.bytes ? field.value : 0;
}

/* protobuf-c makes a structure of a hundred bytes out of an empty message of two. */
static void *allocate(void *context, size_t size)
{
	struct pprof_elements *elements = context;

	if (!pprof_spend(elements->parts,
			 size > elements->element_memory ? UINT64_MAX : COST_OF_ALLOCATION))
		return NULL;
	elements->element_memory -= size;
	return g_malloc(MAX(size, 1));
}

static void release(void *context G_GNUC_UNUSED, void *memory)
{
	g_free(memory);
}

void elements_visit(struct pprof_elements *elements, const char *name, element_visitor *visit,
		    void *context)
{
	const ProtobufCMessageDescriptor *descriptor = field_named(name)->descriptor;
	uint32_t wanted = field_named(name)->id;
	ProtobufCAllocator allocator = { .alloc = allocate,
					 .free = release,
					 .allocator_data = elements };
	struct byte_reader file = fields_numbered(elements, wanted);
	struct usual_sample usual;
	struct field field;

	while (next_field(elements, &file, wanted, &field)) {
		if (wanted == PROFILE_SAMPLE && field.bytes &&
		    usual_sample_unpack(&usual, field.bytes, field.value)) {
			if (pprof_spend(elements->parts,
					(3 + usual.sample.n_label) * COST_OF_ALLOCATION))
				visit(context, &usual.sample);
			continue;
		}
		elements->element_memory = descriptor == &pprof__extras__descriptor
						   ? MIN(budget_left(elements->parts->budget), GIB)
						   : MAX_ELEMENT_MEMORY;

		ProtobufCMessage *message =
			field.bytes ? protobuf_c_message_unpack(descriptor, &allocator, field.value,
								field.bytes)
				    : NULL;

		elements->parts->is_corrupt |= !message;
		if (message)
			visit(context, message);
		protobuf_c_message_free_unpacked(message, &allocator);
	}
}

void elements_read_strings(struct pprof_elements *elements, GStringChunk *storage)
{
	struct byte_reader file = fields_numbered(elements, PROFILE_STRING);
	struct field field;

	while (next_field(elements, &file, PROFILE_STRING, &field))
		g_ptr_array_add(elements->parts->strings,
				field.bytes && field.value
					? g_string_chunk_insert_len(
						  storage, (const char *)field.bytes,
						  (gssize)MIN(field.value, MAX_STRING_SIZE))
					: "");
}

bool elements_have_heap(struct pprof_elements *elements)
{
	uint32_t wanted = field_named("jitprof")->id;
	uint32_t inner =
		protobuf_c_message_descriptor_get_field_by_name(&pprof__extras__descriptor, "heap")
			->id;
	struct byte_reader file = fields_numbered(elements, wanted);
	struct field field;

	if (!next_field(elements, &file, wanted, &field) || !field.bytes)
		return false;

	struct byte_reader extras = { .bytes = field.bytes, .size = field.value };

	return next_field(elements, &extras, inner, &field);
}
