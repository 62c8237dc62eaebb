#include "user/arch/field_loads.h"

#define LOAD_WORD 0xb9400000U /* ldr wT, [xN, #4 * imm12] */
#define IMMEDIATE_SHIFT 10
#define MAX_IMMEDIATE 0xfff
#define BASE_SHIFT 5
#define SP_NUMBER 31

bool code_loads_field(const uint8_t *code, size_t size, uint32_t offset)
{
	uint32_t immediate = offset / sizeof(uint32_t);
	uint32_t word;

	for (size_t i = 0; immediate <= MAX_IMMEDIATE && i + sizeof(word) <= size;
	     i += sizeof(word)) {
		memcpy(&word, code + i, sizeof(word));
		if (word >> IMMEDIATE_SHIFT == (LOAD_WORD >> IMMEDIATE_SHIFT | immediate) &&
		    (word >> BASE_SHIFT & SP_NUMBER) != SP_NUMBER)
			return true;
	}
	return false;
}
