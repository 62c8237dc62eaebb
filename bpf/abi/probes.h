/*
 * A probe reads, at the instant of a sample, what a runtime would have changed a moment later.
 * User space gives it a configuration for each process, and gets back a section of the record.
 * Only the runtime knows what is in either.
 */
#pragma once

#include "bpf/abi/read_plan.h"

enum probe_kind {
	PROBE_GO = 1, /* Saved samples hold these numbers. */
	PROBE_HOTSPOT,
	PROBE_V8,
	PROBE_PLAN, /* serves all interpreters; its configuration is the read plan */
	PROBE_KINDS,
};

struct probe_config {
	__u64 words[4];
};

struct probe_configs {
	__u64 active; /* a bit for each kind */
	struct probe_config of[PROBE_PLAN];
	struct read_plan plan;
};
