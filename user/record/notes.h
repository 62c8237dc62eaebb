/* Warnings and hints about processes, gathered so that a thousand alike make one line. */
#pragma once

#include "resolve/base.h"

/* The share of samples above which a flaw is worth a note. */
#define HINT_THRESHOLD_PERCENT 5

struct notes;

struct notes *notes_new(void);
void notes_free(struct notes *notes);

/*
 * Notes with the same kind, process name and subject are one note; the first one's text stands for
 * all. A pid of 0 is for the recording as a whole.
 */
void notes_add(struct notes *notes, const char *kind, const char *process, uint32_t pid,
	       const char *subject, const char *text);

/* Whether there is such a note, or has been. */
bool notes_has(const struct notes *notes, const char *kind, const char *process,
	       const char *subject);

/* Lines that are safe to print, those about the most processes first. Each comes only once. */
GStrv notes_take(struct notes *notes);
