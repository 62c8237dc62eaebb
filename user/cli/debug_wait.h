/* The time between the end of a recording and its profile, in which debug files are still read. */
#pragma once

#include "user/record/recorder.h"

uint64_t debug_wait_limit(bool asks_debuginfod, bool was_interrupted);

/* A signal that can be read from signal_fd ends the wait. */
void await_debug_files(struct recorder *recorder, int signal_fd, uint64_t max_wait);
