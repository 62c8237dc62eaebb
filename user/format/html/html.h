/* One page that needs no network: a flame graph, a function table, tiers over time, and code. */
#pragma once

#include "user/profile/rendering.h"

/* With options->before, the flame graph is coloured by the change since then. */
render_function html_view;
