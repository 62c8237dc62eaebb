/* A table of processes, and a table of functions by their self and total shares. */
#pragma once

#include "user/profile/rendering.h"

render_function text_view;
