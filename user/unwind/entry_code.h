/* Tells from machine code alone where functions, threads, fibers and signal handlers start. */
#pragma once

#include "user/unwind/code_reader.h"
#include "user/unwind/rule.h"

/*
 * From the nearest prologue that leads to pc and aligns the stack as the ABI asks, for a function
 * whose start no symbol gives. The result must be checked. NULL if there is none.
 */
struct rule *rule_from_nearest_prologue(struct code_reader *code, uint64_t pc);

/* From the start of the function that is called before a return address, if that leads to pc. */
struct rule *rule_from_call(struct code_reader *code, uint64_t return_address, uint64_t pc);

/* NULL unless pc is in the code that a signal handler returns to, or just past it. */
struct rule *rule_from_sigreturn(struct code_reader *code, uint64_t pc);
bool code_is_sigreturn(struct code_reader *code, uint64_t address);

/* Whether the rule's frame keeps the stack aligned, as that of a function that calls should. */
bool rule_is_aligned(const struct rule *rule);

/* Whether the code before pc can be a function's end, or padding. */
bool code_follows_function(struct code_reader *code, uint64_t pc);

/* Whether a few instructions from pc on lead straight to one that must never be reached. */
bool code_ends_in_trap(struct code_reader *code, uint64_t pc);

/* Whether a new thread returns to pc from its function: clone is before it, and exit after it. */
bool code_is_thread_start(struct code_reader *code, uint64_t pc);

/* Whether pc follows the system call clone directly. */
bool code_follows_clone(struct code_reader *code, uint64_t pc);

/* Whether pc follows the call in a few instructions that only pass control to a function. */
bool code_is_trampoline(struct code_reader *code, uint64_t pc);
