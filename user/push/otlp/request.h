/* Builds an OTLP request, whose dictionary has each element once and starts with zero entries. */
#pragma once

#include "otlp.pb-c.h"
#include "resolve/base/base.h"

enum otlp_table {
	OTLP_MAPPINGS,
	OTLP_LOCATIONS,
	OTLP_FUNCTIONS,
	OTLP_ATTRIBUTES,
	OTLP_STACKS,
	OTLP_TABLE_COUNT,
};

struct otlp_request;

struct otlp_request *otlp_request_new(void);
void otlp_request_free(struct otlp_request *request);

typedef struct otlp_request otlp_request_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(otlp_request_t, otlp_request_free)

/* These copy what they are given, and return its index. */
int32_t otlp_add_string(struct otlp_request *request, const char *text);
int32_t otlp_add(struct otlp_request *request, enum otlp_table table, const void *message);

/* The profiles and samples that are added next belong to this resource, or this profile. */
void otlp_begin_resource(struct otlp_request *request, const Otlp__Resource *resource);
void otlp_begin_profile(struct otlp_request *request, const Otlp__Profile *heading);
void otlp_add_sample(struct otlp_request *request, const Otlp__Sample *sample);

/* About how long the request would be without compression. */
size_t otlp_request_size(const struct otlp_request *request);

/* A profile's id is a hash of its resource and contents, so a repeat can be told by it. */
GString *otlp_request_pack(struct otlp_request *request, bool is_compressed);
