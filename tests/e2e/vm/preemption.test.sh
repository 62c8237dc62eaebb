# shellcheck shell=bash
# Several busy targets on the one CPU of a fully preemptible kernel. tools/vm fails on any oops.
# shellcheck source=tests/e2e/vm/lib.sh
source "$ROOT/tests/e2e/vm/lib.sh"

DURATION=${BUSY_SECONDS:-1.5}
TARGETS=()

# The targets are stopped between recordings, because under emulation all else would wait for them.
add_target() {
	TARGETS+=("$1")
	kill -STOP "$1"
}

start_nodes() {
	local tag
	! compgen -G '/lib/*/libnode.so.*' >/dev/null || skip "Debian's Node is stripped, and needs files that this machine lacks"
	for tag in a b c; do
		node --single-threaded --no-opt --max-semi-space-size=1 /tmp/app/crowded.js $tag &
		await test -e ready-$tag
		add_target $!
	done
}

start_on_targets() {
	start_recording -p "$(IFS=, && echo "${TARGETS[*]}")" "$@"
	kill -CONT "${TARGETS[@]}"
}

# Each wake-up of the interrupter takes the CPU from a target, wherever that is.
finish_under_interruption() {
	timeout "$DURATION" interrupter 1000 || (($? == 124))
	kill -STOP "${TARGETS[@]}"
	finish_recording
	cat messages
}

are_all_hooked() {
	bpftool perf list | awk '/uprobe/ && ++places[$NF] == 3 { found = 1 } END { exit !found }'
}

expect_own_chains() {
	local tag middles
	for tag in a b c; do
		middles=$(printf ";middle_$tag crowd:[0-9]+%.0s" {0..30})
		expect "samples of $tag" "$(count ";inner_$tag ") >= 20"
		expect "its own chain" \
			"$(count "^[^;]*;_start;.*;outer_$tag crowd:[0-9]+$middles;inner_$tag ") >= $(count ";inner_$tag ") * 0.99"
	done
	expect "99% whole" "$(counter truncated) <= $(counter samples) / 100"
	expect "99% named" "$(counter unnamed) <= $(counter samples) / 100"
	expect "99% kept" "$(counter lost) <= $(counter samples) / 100"
}

test_three_nodes_allocate() {
	start_nodes
	start_on_targets -e alloc
	await are_all_hooked
	finish_under_interruption
	expect_own_chains
}

test_three_programs_under_each_other_event() {
	local event
	for _ in 1 2 3; do
		native faults 100000000 &
		await has_used $! 20
		add_target $!
	done
	for event in cpu wall page-faults minor-faults context-switches; do
		[[ $event != wall || ! $IS_OLDEST_KERNEL ]] || continue
		start_on_targets -e $event -F 199 --split pid
		DURATION=${BUSY_SECONDS:-0.5} finish_under_interruption
		expect "three processes under $event" "$(counter processes) == 3"
		expect "99% whole" "$(counter truncated) <= $(counter samples) / 100"
		expect "99% in the loop" "$(count "^native-[0-9]+;$FROM_MAIN;touch_pages") >= $(count '') * 0.99"
	done
}

test_three_programs_under_rare_events() {
	local event
	for _ in 1 2 3; do
		native faults 100000000 &
		# A program's start can have major faults: one that waits for a locked page counts as such.
		await has_used $! 20
		add_target $!
	done
	# With one CPU and no disk these never happen, so the right count is none.
	for event in major-faults cpu-migrations; do
		start_on_targets -e $event
		DURATION=${BUSY_SECONDS:-0.2} finish_under_interruption
		expect "no $event" "$(counter samples) == 0"
	done
}

# The interrupter outranks the passes, so each finds it asleep, and it often wakes during the look.
test_thread_that_wakes_while_it_is_looked_at_keeps_its_wall_time() {
	local sleeper
	sleep 1000 &
	sleeper=$!
	interrupter 5000 &
	record -e wall --state off-cpu -F 99 -d 1.5 -p "$sleeper,$!"
	cat out.folded
	expect_some '^sleep;' 100
	expect_near "as much time as one that never wakes" "$(count '^interrupter;')" "$(count '^sleep;')" 2
}

# Deleting the entry leaves the map as a full one, or a skipped tracepoint, would have.
test_child_that_was_missed_at_its_fork_is_found() {
	local child
	fake_jit await start fork touch forked await missed compile 0 hot run 0 300 end wait &
	local parent=$!
	start_recording -p "$parent" -F 499
	touch start
	await test -e forked
	child=$(awk -v parent="$parent" '$4 == parent { print $1 }' /proc/[0-9]*/stat)
	bpftool map delete name targets key $((child % 256)) $((child / 256)) 0 0
	touch missed
	wait "$parent"
	finish_recording
	expect_some ';hot$' 100
}
