#include "user/cli/debug_wait.h"

#include <poll.h>

#include "user/cli/messages.h"

#define WAIT_FOR_FILES (30 * SECOND)
#define WAIT_FOR_SERVER (300 * SECOND)
#define WAIT_AFTER_SIGNAL (3 * SECOND)
#define SIGNAL_CHECK_INTERVAL (50 * MILLISECOND)
#define QUIET_TIME SECOND

uint64_t debug_wait_limit(bool asks_debuginfod, bool was_interrupted)
{
	if (was_interrupted)
		return WAIT_AFTER_SIGNAL;
	return asks_debuginfod ? WAIT_FOR_SERVER : WAIT_FOR_FILES;
}

void await_debug_files(struct recorder *recorder, int signal_fd, uint64_t max_wait)
{
	uint64_t start = clock_now(CLOCK_MONOTONIC);
	struct pollfd signals = { .fd = signal_fd, .events = POLLIN };

	while (!recorder_await_debug_files(recorder, SIGNAL_CHECK_INTERVAL)) {
		uint64_t waited = clock_now(CLOCK_MONOTONIC) - start;

		if (waited >= max_wait || poll(&signals, 1, 0) > 0) {
			say("warning: stopped waiting for debug files, so some native frames lack their names or lines");
			break;
		}
		if (waited >= QUIET_TIME)
			show_progress("reading debug files; Ctrl-C saves the profile now");
	}
	clear_progress();
}
