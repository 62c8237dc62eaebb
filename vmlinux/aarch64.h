/* The kernel fields that only arm64 has. CO-RE ignores the end of a name from ___ on. */
#pragma once

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct thread_struct___aarch64 {
	struct {
		unsigned long tp_value;
	} uw;
};

#pragma clang attribute pop
