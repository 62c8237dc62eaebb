/*
 * Unpacks a sample as nearly all are written, with packed numbers and a few labels. protobuf-c
 * would allocate each label, and take most of the time of reading a file.
 */
#pragma once

#include "profile.pb-c.h"
#include "resolve/base/base.h"

#define MAX_USUAL_SAMPLE_SIZE 4096
#define MAX_USUAL_LABELS 32

struct usual_sample {
	Pprof__Sample sample;
	uint64_t numbers[MAX_USUAL_SAMPLE_SIZE];
	Pprof__Label labels[MAX_USUAL_LABELS];
	Pprof__Label *label_pointers[MAX_USUAL_LABELS];
};

/* False for any other sample, good or bad. */
bool usual_sample_unpack(struct usual_sample *usual, const uint8_t *bytes, size_t size);
