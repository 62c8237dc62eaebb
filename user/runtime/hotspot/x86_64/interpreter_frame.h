/* An interpreter frame's slots, below rbp. */
#pragma once

#define CALLER_SP_SLOT (1 * WORD_SIZE)
#define METHOD_SLOT (3 * WORD_SIZE)
#define LOCALS_SLOT (7 * WORD_SIZE)
#define BYTECODE_SLOT (8 * WORD_SIZE)
#define BYTECODE_SLOT_OF_JDK_8 (7 * WORD_SIZE)
