#include "user/capture/kernel_symbols.h"
#include "tests/unit/unit.h"

static const char *name_at(uint64_t address)
{
	autoclose int fd = text_file("ffffffff81000000 T first\n"
				     "ffffffff81000000 T alias\n"
				     "ffffffff81003000 t second\n"
				     "ffffffff81003100 D data\n"
				     "not a symbol\n"
				     "ffffffffc0002100 t later\t[module]\n"
				     "ffffffffc0000000 t earlier\t[module]\n"
				     "ffffffffc0010000 t program\t[bpf]\n"
				     "ffffffffc0020000 t last\t[bpf]");
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	autofree_symbols struct kernel_symbols symbols = kernel_symbols_read(path);
	const struct kernel_symbol *function = kernel_function_at(&symbols, address);

	return kept(function ? function->name : "none");
}

TEST(a_function_reaches_to_the_next_symbol_of_its_module)
{
	ck_assert_str_eq(name_at(0xffffffff81002fff), "first");
	ck_assert_str_eq(name_at(0xffffffff81003000), "second");
	ck_assert_str_eq(name_at(0xffffffffc00020ff), "earlier");
	ck_assert_str_eq(name_at(0xffffffffc0020010), "last");
}

TEST(code_that_was_loaded_later_does_not_get_a_neighbours_name)
{
	ck_assert_str_eq(name_at(0xffffffff80ffffff), "none");
	ck_assert_str_eq(name_at(0xffffffff81003100), "none");
	ck_assert_str_eq(name_at(0xffffffffc0003000), "none");
	ck_assert_str_eq(name_at(0xffffffffc0011000), "none");
	ck_assert_str_eq(name_at(0xffffffffc0021000), "none");
}
