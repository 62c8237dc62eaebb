#include "user/capture/host_checks.h"
#include "tests/unit/unit.h"

TEST(kernels_are_judged_by_their_real_version)
{
	static const struct {
		const char *release;
		const char *version;
		enum kernel_verdict verdict;
	} kernels[] = {
		{ "4.19.325", "#1 SMP", KERNEL_TOO_OLD },
		{ "5.14.21", "#1 SMP", KERNEL_TOO_OLD },
		{ "5.10.0-33-amd64", "#1 SMP Debian 5.10.226-1 (2024-10-03)", KERNEL_TOO_OLD },
		{ "5.15.0-130-generic", "#140-Ubuntu SMP", KERNEL_FINE },
		{ "5.18.19", "#1 SMP", KERNEL_FINE },
		{ "5.19", "#1 SMP", KERNEL_CAN_DEADLOCK },
		{ "6.0.19", "#1 SMP", KERNEL_CAN_DEADLOCK },
		{ "6.1.35", "#1 SMP", KERNEL_CAN_DEADLOCK },
		{ "6.1.36", "#1 SMP", KERNEL_FINE },
		{ "6.1.300+", "#1 SMP", KERNEL_FINE },
		{ "6.1.0-9-amd64", "#1 SMP Debian 6.1.27-1 (2023-05-08)", KERNEL_CAN_DEADLOCK },
		{ "6.1.0-10-amd64", "#1 SMP Debian 6.1.38-2 (2023-07-27)", KERNEL_FINE },
		{ "6.2.0-39-generic", "#40-Ubuntu SMP", KERNEL_CAN_DEADLOCK },
		{ "6.3.9-arch1-1", "#1 SMP", KERNEL_CAN_DEADLOCK },
		{ "6.3.10", "#1 SMP", KERNEL_FINE },
		{ "6.4-rc7", "#1 SMP", KERNEL_FINE },
		{ "6.11.0-19-generic", "#19~24.04.1-Ubuntu SMP", KERNEL_REPORTED_TO_CRASH },
		{ "6.11.4-301.fc41.x86_64", "#1 SMP", KERNEL_FINE },
		{ "6.14.0-15-generic", "#15-Ubuntu SMP", KERNEL_FINE },
		{ "10.0.1", "", KERNEL_FINE },
		{ "", "", KERNEL_TOO_OLD },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++)
		require(judge_kernel(kernels[i].release, kernels[i].version) == kernels[i].verdict,
			"wrong verdict on %s", kernels[i].release);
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
