/* Steps through the top-level fields of a pprof file without unpacking them. */
#pragma once

#include "profile.pb-c.h"
#include "resolve/base/byte_reader.h"
#include "user/format/input_budget.h"
#include "user/format/pprof/wire.h"

#define NOT_PPROF "it is cut short or corrupt, or is neither pprof nor folded stacks"

struct field {
	uint64_t number;
	enum wire_type type;
	uint64_t value;
	const uint8_t *bytes; /* `value` of them, or NULL */
};

/* Stops before the field's bytes, if it has any. False if there can be no such field. */
bool read_field_head(struct byte_reader *file, struct field *field);

const ProtobufCFieldDescriptor *field_named(const char *name);

/* This is the `scan` of struct format_reader. */
bool scan_fields(const uint8_t *bytes, size_t size, struct input_scan *scan, GError **error);
