/* Chooses the processor. Each one's header defines the same names. */
#pragma once

#if defined(__TARGET_ARCH_x86)
#include "bpf/arch/x86_64.bpf.h"
#elif defined(__TARGET_ARCH_arm64)
#include "bpf/arch/aarch64.bpf.h"
#endif
