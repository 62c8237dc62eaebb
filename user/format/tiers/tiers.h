/* Where the time goes by kind of code, and which functions the compilers have trouble with. */
#pragma once

#include "user/format/format.h"

extern const struct format tiers_format;

render_function tiers_view;
