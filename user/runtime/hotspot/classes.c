#include "user/runtime/hotspot/classes.h"

#include "user/runtime/hotspot/methods.h"

/* These limits are for the JVM's own classes, which are all that is searched. */
#define MAX_BUILT_IN_CLASSES 256
#define MAX_METHODS 256
#define MAX_FIELD_TABLE_SIZE 2048

/* HotSpot's arrays start with a length of 32 bits. */
#define SMALL_ELEMENTS_OFFSET 4
#define POINTER_ELEMENTS_OFFSET 8
#define OFFSET_TAG_BITS 2
/* A field is initialised, generic or contended. Each of these flags adds a number to its entry. */
#define FLAGS_WITH_NUMBER 0x15U

struct field {
	uint16_t name;
	uint32_t offset;
};

char *class_read_name(const struct jvm *jvm, uint64_t class)
{
	return read_symbol(jvm, (uint64_t)vm_read(jvm->process, class, jvm->layout.class_name),
			   NULL);
}

uint64_t class_find_built_in(const struct jvm *jvm, const char *name)
{
	const struct vm_field *first = &jvm->layout.built_in_classes;

	for (size_t i = 0; first->exists && i < MAX_BUILT_IN_CLASSES; i++) {
		uint64_t class = vm_read_word(jvm->process, first->offset + i * WORD_SIZE);
		g_autofree char *found = class ? class_read_name(jvm, class) : NULL;

		if (!g_strcmp0(found, name))
			return class;
	}
	return 0;
}

static uint32_t array_length(const struct jvm *jvm, uint64_t array)
{
	return (uint32_t)vm_read_word(jvm->process, array);
}

static bool is_named(const struct jvm *jvm, uint64_t class, uint16_t index, const char *name)
{
	uint64_t pool = (uint64_t)vm_read(jvm->process, class, jvm->layout.class_pool);
	g_autofree char *found = read_pool_symbol(jvm, pool, index);

	return !g_strcmp0(found, name);
}

/* An entry is the access flags, the name, the signature, the first value and the offset. */
static struct field next_in_table(struct byte_reader *reader)
{
	struct field field;

	byte_reader_unsigned(reader, sizeof(uint16_t));
	field.name = (uint16_t)byte_reader_unsigned(reader, sizeof(uint16_t));
	byte_reader_u32(reader);
	field.offset = byte_reader_u32(reader) >> OFFSET_TAG_BITS;
	return field;
}

/* From JDK 21 on, it is the name, the signature, the offset, the access flags and more flags. */
static struct field next_in_stream(const struct jvm *jvm, struct byte_reader *reader)
{
	struct field field = { .name = (uint16_t)read_unsigned5(jvm, reader) };

	read_unsigned5(jvm, reader);
	field.offset = read_unsigned5(jvm, reader);
	read_unsigned5(jvm, reader);
	for (uint32_t flags = read_unsigned5(jvm, reader) & FLAGS_WITH_NUMBER; flags;
	     flags &= flags - 1)
		read_unsigned5(jvm, reader);
	return field;
}

uint32_t class_field_offset(const struct jvm *jvm, uint64_t class, const char *name)
{
	const struct hotspot_layout *layout = &jvm->layout;
	bool is_stream = layout->class_field_stream.exists;
	uint64_t table = (uint64_t)vm_read(
		jvm->process, class, is_stream ? layout->class_field_stream : layout->class_fields);
	size_t size = array_length(jvm, table) * (is_stream ? 1 : sizeof(uint16_t));
	uint8_t bytes[MAX_FIELD_TABLE_SIZE];
	struct byte_reader reader = {
		.bytes = bytes,
		.size = process_read_some(jvm->process, table + SMALL_ELEMENTS_OFFSET, bytes,
					  MIN(size, sizeof(bytes))),
	};
	/* The JVM adds fields of its own after the declared ones. They have no name in the pool. */
	uint32_t declared = is_stream ? read_unsigned5(jvm, &reader) : UINT32_MAX;

	if (is_stream)
		read_unsigned5(jvm, &reader);
	for (uint32_t i = 0; i < declared && !reader.failed; i++) {
		struct field field =
			is_stream ? next_in_stream(jvm, &reader) : next_in_table(&reader);

		if (!reader.failed && is_named(jvm, class, field.name, name))
			return field.offset;
	}
	return 0;
}

uint64_t class_find_method(const struct jvm *jvm, uint64_t class, const char *name)
{
	const struct hotspot_layout *layout = &jvm->layout;
	uint64_t methods = (uint64_t)vm_read(jvm->process, class, layout->class_methods);
	uint32_t count = array_length(jvm, methods);

	for (size_t i = 0; i < MIN(count, MAX_METHODS); i++) {
		uint64_t method = vm_read_word(jvm->process,
					       methods + POINTER_ELEMENTS_OFFSET + i * WORD_SIZE);
		uint64_t body = (uint64_t)vm_read(jvm->process, method, layout->method_body);

		if (is_named(jvm, class, (uint16_t)vm_read(jvm->process, body, layout->body_name),
			     name))
			return method;
	}
	return 0;
}
