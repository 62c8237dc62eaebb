# shellcheck shell=bash
# What the suites here share. They change the machine, so they run nowhere but under tools/vm.

if ! grep -qw jitprof_test_vm /proc/cmdline; then
	echo "This suite changes sysctls, CPUs or cgroups. Run it with tools/vm."
	exit 1
fi

expect_whole_and_named() {
	expect_share 99 "^fake_jit;$FROM_MAIN;.*run;(run_slot;)?$1" ";$1|\[jit\]"
}
