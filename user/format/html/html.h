/*
 * One page that needs no network: threads over time, a flame graph, and the functions.
 *
 * The page's source is in page/: model/ works without a DOM, and ui/ shows what it finds.
 */
#pragma once

#include "user/format/format.h"

extern const struct format html_format;

/* With options->before, the page shows the change since then. */
render_function html_view;
