#pragma once

#include "../workload.h"

void exported_before(uint64_t milliseconds);
void exported_after(uint64_t milliseconds);
void empty(void);
