/* pprof files made by hand, for what the writer would never write. */
#pragma once

#include "tests/unit/unit.h"

enum pprof_field {
	SAMPLE_TYPE = 1,
	SAMPLE = 2,
	LOCATION = 4,
	FUNCTION = 5,
	STRING = 6,
	DROP_FRAMES = 7,
	EXTRAS = 70800,
};

struct pprof_shape {
	size_t types;
	size_t name_size;
	size_t lines; /* in the one location */
	size_t depth; /* of the one sample */
};

void put_head(GString *out, uint64_t field, size_t size);
void put_number_field(GString *out, uint64_t field, uint64_t number);

/* A field that holds the start, and then the part again and again. */
void put_field(GString *out, uint64_t field, const char *start, const char *part, size_t times);

/* Empties `message`, for the next one to be built in it. */
void put_message(GString *out, uint64_t field, GString *message);

/* Every id, value and string index in it is 1. */
GString *pprof_of(struct pprof_shape shape);
