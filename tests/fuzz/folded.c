#include "tests/fuzz/common/views.h"
#include "user/export/input_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	g_autoptr(profile_t) profile = NULL;
	g_autoptr(GError) error = NULL;

	if (input_parse(bytes, size, &profile, &error))
		fuzz_views(profile, size);
	else
		require(error);
	return 0;
}
