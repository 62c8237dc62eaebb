# shellcheck shell=bash
# shellcheck disable=SC2016 # $0 and $@ are for the shells that the tests start.
# The whole machine with real runtimes, and with thousands of processes.

MAX_PEAK_MEGABYTES=150
NODE_FLAGS=(--perf-basic-prof --interpreted-frames-native-stack --no-turbo-inlining)

# busy_script NAME MILLISECONDS: JavaScript that spends that much CPU time in a function.
busy_script() {
	echo "function $1() { let sum = 0; for (let i = 0; i < 1e5; i++) sum = (sum * 31 + i) | 0; return sum; }
		const start = process.cpuUsage(); while (process.cpuUsage(start).user < $2 * 1000) $1();"
}

# expect_whole_and_named PERCENT PROCESS
expect_whole_and_named() {
	local all
	all=$(count "^$2;")
	expect "enough samples" "$all >= 100"
	expect "$1% whole and named" \
		"$all - $(count "^$2;" '\[(truncated|jit|unknown)\]') >= $all * $1 / 100"
}

# Each fake_jit that is called jitN has named its code codeN.
expect_own_names() {
	expect "no name from another process" "$(awk -F ';' 'match($0, /;code[0-9]+/) {
		wrong += substr($0, RSTART + 5, RLENGTH - 5) != substr($1, 4) } END { print wrong + 0 }' out.folded) == 0"
}

# run_jits COUNT AT_ONCE WORD...
run_jits() {
	seq "$1" | xargs -P "$2" -I N fake_jit rename jitN compile 0 codeN "${@:3}"
}

record_within_limits() {
	ulimit -Sn 1024
	start_recording -a -o out.pb.gz
}

# The peak comes as the profile is written, so it is watched to the end.
finish_within_limits() {
	local kilobytes peak
	while kilobytes=$(awk '/^VmHWM/ { print $2 }' /proc/"$RECORDER"/status 2>/dev/null) && ((kilobytes)); do
		peak=$kilobytes
		kill -TERM "$RECORDER" 2>/dev/null || true
	done
	finish_recording
	expect "no loss" "$(counter lost) == 0 && $(count .) == $(counter taken)"
	expect_not_in messages warning
	# AddressSanitizer holds on to freed memory.
	grep -qa __asan_init /tmp/bin/jitprof ||
		expect "a peak under $MAX_PEAK_MEGABYTES MB" "$peak * 1024 / 1e6 < $MAX_PEAK_MEGABYTES"
}

run_containers_beside_a_native_process() {
	local name pids=()
	for name in first second; do
		unshare --pid --fork --mount-proc sh -c 'mount -t tmpfs private /tmp && cd /tmp && exec "$@"' sh \
			node "${NODE_FLAGS[@]}" --title=$name \
			-e "if (process.pid !== 1) process.exit(1); $(busy_script ${name}_work 800)" &
		pids+=($!)
	done
	native chain 500
	wait "${pids[0]}"
	wait "${pids[1]}"
	finish_recording
	for name in first second; do
		expect_share 70 ";node::Start;.*;${name}_work " "^$name;.*node::LoadEnvironment"
		expect_whole_and_named 95 $name
	done
	expect_none '^first;.*second_work|^second;.*first_work'
}

test_two_node_containers_beside_a_native_process() {
	start_recording -a -F 499
	run_containers_beside_a_native_process
	expect_none '^native;'

	start_recording -a --native -F 499
	run_containers_beside_a_native_process
	expect_share 99 "^native;$FROM_MAIN;wl_outer;wl_middle;wl_leaf" wl_leaf
}

test_short_lived_jits() {
	start_recording -a
	run_jits 200 2 run 0 20
	finish_recording
	expect_whole_and_named 95 'jit[0-9]+'
	expect_own_names
	expect "95% of the 4 s to be sampled, give or take chance" "$(count ';code[0-9]') >= 4 * 99 * 0.95 - 40"
}

test_short_lived_jits_in_containers() {
	start_recording -a
	seq 100 | xargs -P 2 -I N unshare --pid --fork --mount sh -c \
		'exec 3</tmp/bin/fake_jit && mount -t tmpfs private /tmp && exec /proc/self/fd/3 "$@"' sh \
		rename jitN compile 0 codeN run 0 30
	finish_recording
	expect_whole_and_named 95 'jit[0-9]+'
	expect_own_names
}

test_short_lived_node_processes() {
	# Debian's Node takes a fifth of a second to start.
	use_runtime node22
	local script
	script=$(busy_script brief_work 20)
	start_recording -a
	seq 40 | xargs -P 2 -n 1 node --perf-basic-prof -e "$script"
	finish_recording
	expect_whole_and_named 95 'node[^;]*'
	expect_some ';node::Start;.*;brief_work '
}

have_run() {
	local files=(ran.*)
	((${#files[@]} >= $1))
}

test_a_thousand_jits_at_once_in_matrix() {
	record_within_limits
	# All stay until the last has run. There are some more, since a few get no sample.
	run_jits 1200 1200 run 0 20 touch ran.N sleep 1000000 &
	local count
	for count in 300 600 900 1200; do
		await have_run $count
	done
	finish_within_limits
	expect "a thousand to be seen" "$(counter processes) >= 1000"
	expect_whole_and_named 99 'jit[0-9]+'
	expect_own_names
}

test_ten_thousand_jits_come_and_go_in_matrix() {
	record_within_limits
	run_jits 10000 8 run 0 1
	sleep 1
	local descriptors=(/proc/"$RECORDER"/fd/*)
	finish_within_limits
	expect "their descriptors to be closed" "${#descriptors[@]} < 100 + 2 * $(nproc --all)"
	expect_whole_and_named 95 'jit[0-9]+'
	expect_own_names
}

test_storm_of_mappings_costs_no_other_process() {
	local forks=() i
	for ((i = 0; i < 100; i++)); do
		forks+=(fork end)
	done
	record_within_limits
	fake_jit compile 0 storm_code scatter 200000 "${forks[@]}" run 0 1000 &
	run_jits 100 1 run 0 20
	wait $!
	finish_within_limits
	expect_whole_and_named 95 'jit[0-9]+'
	expect_share 95 "^fake_jit;$FROM_MAIN;.*run;storm_code" '^fake_jit;.*(storm_code|\[jit\]|\[unknown\]|truncated)'
}
