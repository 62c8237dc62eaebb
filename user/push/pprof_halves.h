/* Halves a request's body, which may be all that is left of its profile. */
#pragma once

#include "resolve/base/base.h"

struct pprof_halves;

/* From a body that pprof_write_part wrote. NULL if it has under two samples, or is damaged. */
struct pprof_halves *pprof_halves_new(const void *body, size_t size);
void pprof_halves_free(struct pprof_halves *halves);

uint64_t pprof_halves_duration(const struct pprof_halves *halves);

/* Writes half 0 or 1 with only the names that it needs, and with its start later by the delay. */
void pprof_halves_write(const struct pprof_halves *halves, size_t half, uint64_t delay,
			GString *out);
