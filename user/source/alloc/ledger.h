/*
 * Keeps one process's allocation samples until there are enough to correct their weights, and then
 * counts them in the profile. Their stacks are among the target's held samples meanwhile.
 */
#pragma once

#include "user/record/recorder_internal.h"

#define UNKNOWN_CLASS_NAME "[unknown class]"
#define UNKNOWN_SITE_NAME "[unknown site]"

/* These are sums over all ledgers, in bytes but for the last. */
struct ledger_totals {
	uint64_t counted;
	uint64_t without_site;
	uint64_t without_class;
	uint64_t missed;       /* while the uprobes were out */
	int64_t added_samples; /* beyond those that BPF has counted */
};

struct ledger *ledger_new(struct recorder *recorder, struct target *target,
			  struct ledger_totals *totals);
void ledger_free(struct ledger *ledger);

/* The frame is the one that has asked for the memory, or NULL. */
void ledger_add_sample(struct ledger *ledger, const struct record *record, struct bytes section,
		       const struct pending_sample *sample, const struct frame *frame);
void ledger_add_note(struct ledger *ledger, const struct record *record, struct bytes section);

/* Counts the samples that have their classes. */
void ledger_settle(struct ledger *ledger);

/* Counts all samples, since the target is about to drop those that it holds. */
void ledger_give_up(struct ledger *ledger);
