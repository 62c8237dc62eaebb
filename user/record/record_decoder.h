/* Takes a record from the kernel apart for the stages that follow. */
#pragma once

#include "bpf/events.h"
#include "user/unwind/cursor.h"

struct process_facts event_facts(const struct sample_event *event);

/* It points into the event. */
struct snapshot event_snapshot(const struct sample_event *event);
