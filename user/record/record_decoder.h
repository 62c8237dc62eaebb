/* Takes a record from the kernel apart for the stages that follow. */
#pragma once

#include "bpf/abi/records.h"
#include "user/unwind/cursor.h"

struct sections {
	struct bytes of[SECTION_KINDS]; /* empty if the record has none of that kind */
};

struct process_facts record_facts(const struct record *record);

/* These point into the record, and the snapshot into the sections too. */
void record_split(const struct record *record, struct sections *sections);
void record_snapshot(const struct record *record, const struct sections *sections,
		     struct snapshot *snapshot);
