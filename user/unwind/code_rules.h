#pragma once

#include "user/unwind/by_rule.h"
#include "user/unwind/code_reader.h"

#define rule_from_epilogue(reader, ...) arch_rule_from_epilogue(&(reader)->code, __VA_ARGS__)
#define rule_from_prologue(reader, ...) arch_rule_from_prologue(&(reader)->code, __VA_ARGS__)
#define rule_from_shifted_stack(reader, ...)                                                       \
	arch_rule_from_shifted_stack(&(reader)->code, __VA_ARGS__)
#define check_for_call(reader, ...) arch_call_before(&(reader)->code, __VA_ARGS__)
#define rule_uses_frame_pointer(rule) rule_has_same_cfa(rule, &arch_frame_pointer_rule)
