/* The instructions that save and restore a frame record, which is x29 and x30, and that move sp. */
#pragma once

#include "user/arch/aarch64/encoding.h"

#define RECORD_SIZE UINT64_C(16)
#define WORD_PUSH_RECORD 0xa9bf7bfdU /* stp x29, x30, [sp, #-16]! */
#define WORD_POP_RECORD 0xa8c17bfdU  /* ldp x29, x30, [sp], #16 */
#define WORD_FP_TO_SP 0x910003bfU    /* mov sp, x29 */

/* stp x29, x30, [sp, #n] */
static inline bool stores_record(uint32_t word)
{
	return (word & 0xffc07fff) == 0xa9007bfd;
}

/* ldp x29, x30, [sp, #n] */
static inline bool loads_record(uint32_t word)
{
	return (word & 0xffc07fff) == 0xa9407bfd;
}

/* mov x29, sp or add x29, sp, #n */
static inline bool sets_frame_pointer(uint32_t word)
{
	return (word & 0xffc003ff) == 0x910003fd;
}

/* mov sp, xN or and sp, xN, #-16 */
static inline bool copies_to_sp(uint32_t word)
{
	return (word & 0xfffffc1f) == 0x9100001f || (word & 0xfffffc1f) == 0x927cec1f;
}

/* The next instruction is not reached from this one. */
static inline bool ends_path(uint32_t word)
{
	return is_return(word) || is_direct_jump(word) || is_indirect_jump(word) || is_trap(word);
}

/* Adds to *sp what the instruction adds to sp. Returns false if that depends on a register. */
bool follow_sp(uint32_t word, int64_t *sp);
