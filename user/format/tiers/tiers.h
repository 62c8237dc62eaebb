/* Where the time goes by kind of code, and which functions the compilers have trouble with. */
#pragma once

#include "user/profile/rendering.h"

render_function tiers_view;
