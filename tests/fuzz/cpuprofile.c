/* The seeds are what sets this apart from the pprof target. */
#include "tests/fuzz/common/views.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	fuzz_files(bytes, size);
	return 0;
}
