/* Disassembly with each instruction's share of its function's samples. */
#pragma once

#include "user/format/format.h"
#include "user/profile/code_versions.h"

extern const struct format asm_format;

/* The hottest functions, or those that match options->function. */
render_function asm_view;

struct listings;

struct listings *listings_new(const struct profile *profile);
void listings_free(struct listings *listings);

/* The versions that have their code and samples of their own, the hottest first. */
const GArray *listings_versions(const struct listings *listings);
void listings_write(const struct listings *listings, const struct version_weight *hot,
		    GString *out);
