/* Bun, on a processor that has no folder here. */
#include "user/runtime/bun/table.h"

const struct runtime bun_runtime = { BUN_TABLE_FIELDS };
