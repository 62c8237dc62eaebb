/* The quality counters as JSON. */
#pragma once

#include "user/profile/rendering.h"

render_function stats_write;
