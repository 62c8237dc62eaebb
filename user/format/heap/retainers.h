/* What keeps the survivors of a heap profile alive, as a tree from the roots. */
#pragma once

#include "user/format/format.h"

extern const struct format retainers_format;

render_function retainers_view;
