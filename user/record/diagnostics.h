/* Warnings and hints about processes, gathered so that a thousand alike make one line. */
#pragma once

#include "resolve/base/base.h"

/* The share of samples above which a flaw is worth a note. */
#define HINT_THRESHOLD_PERCENT 5

struct diagnostics;

struct diagnostics *diagnostics_new(void);
void diagnostics_free(struct diagnostics *notes);

/*
 * Notes with the same kind, process name and subject are one note; the first one's text stands for
 * all. A pid of 0 is for the recording as a whole.
 */
void diagnostics_add(struct diagnostics *notes, const char *kind, const char *process, uint32_t pid,
		     const char *subject, const char *text);

/* Whether there is such a note, or has been. */
bool diagnostics_has(const struct diagnostics *notes, const char *kind, const char *process,
		     const char *subject);

/* Lines that are safe to print, those about the most processes first. Each comes only once. */
GStrv diagnostics_take(struct diagnostics *notes);
