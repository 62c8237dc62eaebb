/* Names a frame of managed code, and steps out of it. */
#pragma once

#include "user/runtime/dotnet/clr.h"
#include "user/unwind/unwinder.h"

struct code_site;

step_function clr_step;
void code_site_free(struct code_site *site);
