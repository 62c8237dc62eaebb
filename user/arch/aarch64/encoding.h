/* Tells arm64 instructions apart. Each is one word, so masks are all that it takes. */
#pragma once

#include "resolve/base/base.h"

#define INSTRUCTION_SIZE UINT64_C(4)
#define WORD_NOP 0xd503201fU
#define WORD_SYSTEM_CALL 0xd4000001U /* svc #0 */

static inline uint32_t bits_of(uint32_t word, unsigned int lowest, unsigned int count)
{
	return (word >> lowest) & ((1U << count) - 1);
}

static inline int64_t signed_bits_of(uint32_t word, unsigned int lowest, unsigned int count)
{
	int64_t sign = INT64_C(1) << (count - 1);

	return ((int64_t)bits_of(word, lowest, count) ^ sign) - sign;
}

/* bl */
static inline bool is_direct_call(uint32_t word)
{
	return (word & 0xfc000000) == 0x94000000;
}

/* bl, blr, and the forms of blr that authenticate */
static inline bool is_call(uint32_t word)
{
	return is_direct_call(word) || (word & 0xfefff000) == 0xd63f0000;
}

/* b */
static inline bool is_direct_jump(uint32_t word)
{
	return (word & 0xfc000000) == 0x14000000;
}

/* br, and its forms that authenticate */
static inline bool is_indirect_jump(uint32_t word)
{
	return (word & 0xfefff000) == 0xd61f0000;
}

/* ret to the link register, retaa and retab */
static inline bool is_return(uint32_t word)
{
	return word == 0xd65f03c0 || (word & 0xfffffbff) == 0xd65f0bff;
}

/* udf, brk and hlt */
static inline bool is_trap(uint32_t word)
{
	return !(word >> 16) || (word & 0xffe0001f) == 0xd4200000 ||
	       (word & 0xffe0001f) == 0xd4400000;
}

/* Returns where a direct call, jump or branch goes, or 0 for any other instruction. */
static inline uint64_t branch_target(uint32_t word, uint64_t address)
{
	int64_t distance;

	if (is_direct_call(word) || is_direct_jump(word))
		distance = signed_bits_of(word, 0, 26);
	else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000)
		distance = signed_bits_of(word, 5, 19); /* b.cond, cbz and cbnz */
	else if ((word & 0x7e000000) == 0x36000000)
		distance = signed_bits_of(word, 5, 14); /* tbz and tbnz */
	else
		return 0;
	return address + (uint64_t)distance * INSTRUCTION_SIZE;
}

/* Returns the page whose address adrp puts in a register, or 0 for any other instruction. */
static inline uint64_t adrp_page(uint32_t word, uint64_t address)
{
	uint64_t pages = (uint64_t)signed_bits_of(word, 5, 19) << 2 | bits_of(word, 29, 2);

	return (word & 0x9f000000) == 0x90000000 ? ((address >> 12) + pages) << 12 : 0;
}
