#include "user/capture/host_checks.h"
#include "tests/unit/unit.h"

TEST(only_a_version_that_came_after_the_fix_vouches_for_a_kernel)
{
	static const struct {
		const char *release;
		const char *version;
		bool has_fix;
	} kernels[] = {
		{ "5.14.0-284.11.1.el9_2.x86_64", "#1 SMP", false },
		{ "5.10.0-33-amd64", "#1 SMP Debian 5.10.226-1 (2024-10-03)", false },
		{ "5.19", "#1 SMP", false },
		{ "6.0.19", "#1 SMP", false },
		{ "6.1.35", "#1 SMP", false },
		{ "6.1.36", "#1 SMP", true },
		{ "6.1.300+", "#1 SMP", true },
		{ "6.1.0-9-amd64", "#1 SMP Debian 6.1.27-1 (2023-05-08)", false },
		{ "6.1.0-10-amd64", "#1 SMP Debian 6.1.38-2 (2023-07-27)", true },
		{ "6.2.0-39-generic", "#40-Ubuntu SMP", false },
		{ "6.3.9-arch1-1", "#1 SMP", false },
		{ "6.3.10", "#1 SMP", true },
		{ "6.4.0", "#1 SMP", true },
		{ "10.0.1", "", true },
		{ "", "", false },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++)
		require(is_released_with_usercopy_fix(kernels[i].release, kernels[i].version) ==
				kernels[i].has_fix,
			"wrong verdict on %s", kernels[i].release);
}

TEST(only_ubuntus_6_11_is_reported_to_crash)
{
	ck_assert(is_reported_to_crash("6.11.0-19-generic", "#19~24.04.1-Ubuntu SMP"));
	ck_assert(!is_reported_to_crash("6.11.4-301.fc41.x86_64", "#1 SMP"));
	ck_assert(!is_reported_to_crash("6.14.0-15-generic", "#15-Ubuntu SMP"));
}

static bool shows_addresses(const char *kallsyms)
{
	autoclose int fd = text_file(kallsyms);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

	return shows_kernel_addresses(path);
}

TEST(hidden_kernel_addresses_are_noticed)
{
	ck_assert(shows_addresses("0000000000000000 A per_cpu_thing\nffffffff81000000 T first\n"));
	ck_assert(!shows_addresses("0000000000000000 T first\n0000000000000000 t second\n"));
	ck_assert(!shows_addresses(""));
	ck_assert(!shows_kernel_addresses("/dev/null/absent"));
}
