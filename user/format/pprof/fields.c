#include "user/format/pprof/fields.h"

#include "user/format/pprof/pprof.h"

#define MAX_ELEMENT_SIZE (256 * MIB)
#define MAX_FIELD_HEAD_SIZE 20

bool read_field_head(struct byte_reader *file, struct field *field)
{
	uint64_t key = byte_reader_leb128(file);

	*field = (struct field){ .number = key >> 3, .type = key & 7 };
	if (field->type == WIRE_NUMBER || field->type == WIRE_BYTES)
		field->value = byte_reader_leb128(file);
	else if (field->type == WIRE_64_BITS || field->type == WIRE_32_BITS)
		byte_reader_take(file, field->type == WIRE_64_BITS ? 8 : 4);
	else
		return false;
	return !file->failed && field->number;
}

bool scan_fields(const uint8_t *bytes, size_t size, struct input_scan *scan, GError **error)
{
	while (scan->position + MAX_FIELD_HEAD_SIZE <= size) {
		struct byte_reader file = { .bytes = bytes,
					    .size = size,
					    .position = scan->position };
		struct field field;

		if (!read_field_head(&file, &field))
			return fail(error, NOT_PPROF);
		if (field.type == WIRE_BYTES && field.value > MAX_ELEMENT_SIZE)
			return fail(error,
				    "it is corrupt, or has a field over the limit of 256 MiB");
		scan->position = file.position + (field.type == WIRE_BYTES ? field.value : 0);
		scan->elements++;
	}
	return true;
}

const ProtobufCFieldDescriptor *field_named(const char *name)
{
	return protobuf_c_message_descriptor_get_field_by_name(&pprof__profile__descriptor, name);
}

bool pprof_read_heading(const uint8_t *bytes, size_t size, struct pprof_heading *heading)
{
	struct byte_reader file = { .bytes = bytes, .size = size };
	struct field field;

	*heading = (struct pprof_heading){ 0 };
	while (!heading->duration && read_field_head(&file, &field)) {
		if (field.type == WIRE_BYTES)
			byte_reader_take(&file, field.value);
		else if (field.number == field_named("time_nanos")->id)
			heading->started_at = field.value;
		else if (field.number == field_named("duration_nanos")->id)
			heading->duration = field.value;
	}
	return heading->started_at && heading->duration;
}
