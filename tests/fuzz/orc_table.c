#include "tests/fuzz/common/tables.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	fuzz_table(bytes, size, TABLE_ORC);
	return 0;
}
