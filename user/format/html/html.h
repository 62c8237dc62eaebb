/* One page that needs no network: a flame graph, a function table, tiers over time, and code. */
#pragma once

#include "user/format/format.h"

extern const struct format html_format;

/* With options->before, the flame graph is coloured by the change since then. */
render_function html_view;
