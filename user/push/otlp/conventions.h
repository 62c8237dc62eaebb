/* jitprof's labels and frames in the words of OpenTelemetry's semantic conventions. */
#pragma once

#include "user/push/protocol.h"

/* The attributes of the thread's resource, as a set of labels. */
GTree *otlp_resource_of(const struct thread *thread, const struct encoding *encoding);

/* The value of profile.frame.type, or NULL if the conventions have none that fits. */
const char *otlp_frame_type(const struct module *module, const struct function *function);
