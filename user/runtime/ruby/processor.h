/* What Ruby needs from the folder of each processor. */
#pragma once

#include "user/unwind/unwinder.h"

/* Steps out of the frame that YJIT's entry code has made. */
enum step ruby_leave_yjit(struct unwinder *unwinder, struct cursor *cursor);
