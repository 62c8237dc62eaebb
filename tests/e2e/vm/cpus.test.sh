# shellcheck shell=bash
# CPUs that come and go, on a machine with two of its three online.
# shellcheck source=tests/e2e/vm/lib.sh
source "$ROOT/tests/e2e/vm/lib.sh"

set_second_cpu() {
	echo "$1" >/sys/devices/system/cpu/cpu1/online
}

# However the test before ended.
set_second_cpu 1

test_cpu_that_is_offline_at_the_start() {
	expect_in /sys/devices/system/cpu/offline '^2$'
	set_second_cpu 0
	start_recording -a -F 499
	fake_jit compile 0 on_first run 0 1000
	set_second_cpu 1
	taskset -c 1 fake_jit compile 0 on_second run 0 1500
	finish_recording
	expect_whole_and_named on_first
	expect_whole_and_named on_second
}

test_cpu_that_goes_off_and_on() {
	start_recording -a -F 499
	taskset -c 1 fake_jit compile 0 before run 0 1000
	set_second_cpu 0
	fake_jit compile 0 meanwhile run 0 1000
	set_second_cpu 1
	taskset -c 1 fake_jit compile 0 after run 0 1500
	finish_recording
	expect_whole_and_named before
	expect_whole_and_named meanwhile
	expect_whole_and_named after
	expect "one event on the CPU, not two" "$(count ';after') < 1500 * 0.499 * 1.5"
}

test_cpu_whose_announcement_is_lost() {
	local i
	start_recording -a -F 499
	kill -STOP "$RECORDER"
	for ((i = 0; i < 1000; i++)); do
		echo change >/sys/devices/virtual/mem/null/uevent
	done
	set_second_cpu 0
	set_second_cpu 1
	kill -CONT "$RECORDER"
	taskset -c 1 fake_jit compile 0 after run 0 1500
	finish_recording
	expect_whole_and_named after
}
