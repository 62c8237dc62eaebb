#include "user/capture/kernel_symbols.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	autoclose int fd = memory_file(bytes, size);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	autofree_symbols struct kernel_symbols symbols = kernel_symbols_read(path);

	kernel_symbol_named(&symbols, "first");
	for (guint i = 0; i < symbols.sorted->len; i++) {
		uint64_t address =
			g_array_index(symbols.sorted, struct kernel_symbol, i).address + 1;
		const struct kernel_symbol *function = kernel_function_at(&symbols, address);

		g_assert(!function || function->address <= address);
	}
	return 0;
}
