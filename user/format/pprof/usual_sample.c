#include "user/format/pprof/usual_sample.h"

#include "user/format/pprof/wire.h"

struct span {
	const uint8_t *next;
	const uint8_t *end;
};

static inline bool take_varint(struct span *span, uint64_t *value)
{
	*value = 0;
	for (unsigned int shift = 0; shift < 64 && span->next < span->end; shift += 7) {
		uint8_t byte = *span->next++;

		*value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

static bool take_field(struct span *span, enum field_number field, struct span *contents)
{
	uint64_t size;

	if (span->next == span->end || *span->next++ != (field << 3 | WIRE_BYTES))
		return false;
	if (!take_varint(span, &size) || size > (size_t)(span->end - span->next))
		return false;
	*contents = (struct span){ .next = span->next, .end = span->next + size };
	span->next += size;
	return true;
}

static bool take_numbers(struct span *span, enum field_number field, uint64_t *numbers,
			 size_t *count)
{
	struct span packed;
	size_t taken = 0;

	if (!take_field(span, field, &packed))
		return false;
	while (packed.next < packed.end) {
		if (!take_varint(&packed, &numbers[taken++]))
			return false;
	}
	*count = taken;
	return true;
}

static bool take_label(struct span *span, Pprof__Label *label)
{
	int64_t *const fields[] = { &label->key, &label->str, &label->num, &label->num_unit };
	struct span contents;

	if (!take_field(span, SAMPLE_LABEL, &contents))
		return false;
	*label = (Pprof__Label)PPROF__LABEL__INIT;
	while (contents.next < contents.end) {
		unsigned int key = *contents.next++;
		unsigned int index = (key >> 3) - 1;
		uint64_t value;

		if ((key & 7) != WIRE_NUMBER || index >= G_N_ELEMENTS(fields) ||
		    !take_varint(&contents, &value))
			return false;
		*fields[index] = (int64_t)value;
	}
	return true;
}

bool usual_sample_unpack(struct usual_sample *usual, const uint8_t *bytes, size_t size)
{
	struct span span = { .next = bytes, .end = bytes + size };
	Pprof__Sample *sample = &usual->sample;

	*sample = (Pprof__Sample)PPROF__SAMPLE__INIT;
	sample->location_id = usual->numbers;
	sample->label = usual->label_pointers;
	if (size > MAX_USUAL_SAMPLE_SIZE ||
	    !take_numbers(&span, SAMPLE_LOCATION_IDS, usual->numbers, &sample->n_location_id))
		return false;

	uint64_t *values = usual->numbers + sample->n_location_id;

	sample->value = (int64_t *)values;
	if (!take_numbers(&span, SAMPLE_VALUES, values, &sample->n_value))
		return false;
	for (size_t i = 0; span.next < span.end; i++) {
		if (i == MAX_USUAL_LABELS || !take_label(&span, &usual->labels[i]))
			return false;
		sample->label[sample->n_label++] = &usual->labels[i];
	}
	return true;
}
