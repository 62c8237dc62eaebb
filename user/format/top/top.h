/* The live table, on the terminal. */
#pragma once

#include "user/profile/narrowing.h"

enum top_request {
	TOP_NOTHING,
	TOP_SAVE,
	TOP_QUIT,
};

struct top_screen;

/* Takes over the terminal until top_screen_close. `callers` may be NULL. */
struct top_screen *top_screen_open(const struct narrowing *narrowing, struct pattern *callers,
				   GError **error);
void top_screen_close(struct top_screen *screen);

void top_screen_update(struct top_screen *screen, const struct profile *profile);

/* Acts on the keys that have been pressed, without waiting. */
enum top_request top_screen_read_keys(struct top_screen *screen);

/* Shows a line until the next key. */
void top_screen_tell(struct top_screen *screen, const char *message);
