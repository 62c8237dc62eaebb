/* Folded stacks: lines of "process;root;...;leaf COUNT". */
#pragma once

#include "user/profile/rendering.h"

render_function folded_write;
