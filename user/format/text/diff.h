/* A table of the functions whose shares have changed the most since options->before. */
#pragma once

#include "user/format/format.h"

render_function diff_view;
