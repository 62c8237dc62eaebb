#include "resolve/elf/symbols_by_name.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/libc-version.h>

#include "tests/unit/unit.h"

#define FIRST_EXPORT(file, ...) elf_first_export(file, (const char *const[]){ __VA_ARGS__, NULL })

TEST(only_whole_and_defined_names_count)
{
	Dl_info libc;

	ck_assert(dladdr(gnu_get_libc_version(), &libc));

	struct elf_file *file = elf_file_open(open(libc.dli_fname, O_RDONLY | O_CLOEXEC));

	ck_assert_uint_eq(FIRST_EXPORT(file, "no_such_name", "qsort", "environ"), 1);
	ck_assert_uint_eq(FIRST_EXPORT(file, "environ", "qsort"), 0);
	/* The loader defines the second, and libc uses it. */
	ck_assert_uint_eq(FIRST_EXPORT(file, "qsor", "_rtld_global"), 2);
	elf_file_free(file);
}
