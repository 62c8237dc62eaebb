/* What .NET needs from the folder of each processor. */
#pragma once

#include "user/unwind/frame.h"

/* Returns how far above sp an unoptimised method has put its frame pointer, or 0. */
uint64_t dotnet_frame_size(const struct cursor *cursor, const struct frame *frame);
