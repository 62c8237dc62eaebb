#include "user/export/pprof.h"
#include "tests/fuzz/common/views.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	g_autoptr(profile_t) profile = NULL;

	/* Reading it twice is what merging two files does. */
	if (pprof_read(bytes, size, &profile, NULL) &&
	    (size % 3 || pprof_read(bytes, size, &profile, NULL)))
		fuzz_views(profile, size);
	return 0;
}
