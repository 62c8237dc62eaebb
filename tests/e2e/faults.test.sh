# shellcheck shell=bash
# Faults of the host that must cost no other target, and no more than the time that they last.

IN_JIT='(healthy|mounted)_code|\[jit\]|truncated'
HEALTHY="^healthy;$FROM_MAIN;.*run;healthy_code"
MOUNTED="^mounted;$FROM_MAIN;.*run;mounted_code"
# A runnable thread is truncated if it gets its CPU while its stack is copied, with any mount or none.
SETTLED=--state=running,sleeping,io

# Shows the directory "files" at "mount". The mount hangs while the file "hang" exists.
mount_hanging_fs() {
	[[ -c /dev/fuse ]] || skip "this kernel has no FUSE"
	mkdir files mount
	cp /tmp/bin/fake_jit files/mounted
	hanging_fs files mount "$PWD/hang" &
	await test -e mount/mounted
}

# Two JITs. One has its program and its perf map on the mount.
start_two_targets() {
	mount_hanging_fs
	TMPDIR=$PWD/mount mount/mounted map mount compile 0 mounted_code run 0 10 touch 1 run 0 1000000 &
	TARGET=$!
	fake_jit rename healthy compile 0 healthy_code touch 2 run 0 1000000 &
	OTHER=$!
	await test -e 1 -a -e 2
}

run_both() {
	await_cpu_time "$OTHER" "$1"
	await_cpu_time "$TARGET" 100
}

# As Ctrl-C would. The pipe ends only when no process of jitprof's holds it.
interrupt() {
	kill -TERM "$RECORDER"
	await test -e ended
	wait "$RECORDER" || fail "jitprof exited with $?"
}

start_piped() {
	jitprof "$@" 2> >(cat >messages && touch ended) &
	RECORDER=$!
	await is_sampling "$RECORDER"
}

test_program_and_map_on_fuse_are_named() {
	start_two_targets
	record -p "$TARGET" -F 999 -d 0.5
	expect_share 99 "$MOUNTED" "$IN_JIT"
	expect_not_in messages warning
}

test_dwarf_on_fuse_is_read() {
	mount_hanging_fs
	cc -O2 -g -o files/app /tmp/app/names/inlined.c
	record -- mount/app
	expect_share 90 "^app;$FROM_MAIN;holder;inlined_outer;inlined_inner"
}

test_node_on_fuse_is_named() {
	use_runtime node24
	mount_hanging_fs
	cp "$RUNTIMES"/node24/lib/libnode.so.* files
	LD_PRELOAD=$PWD/mount/$(basename files/libnode.so.*) node /tmp/app/chain.js 200 >/dev/null &
	TARGET=$!
	await has_used "$TARGET" 500
	expect_in "/proc/$TARGET/maps" mount/libnode
	start_piped -p "$TARGET" -F 999 -o out.folded
	await_cpu_time "$TARGET" 1000
	interrupt
	expect_share 95 'node::Start;.*;wl_main /tmp/app/chain.js:22' '^[^;]*;(_start|\[truncated\]);'
}

test_mount_that_is_hung_at_the_start_holds_nothing_up() {
	start_two_targets
	touch hang
	start_piped -p "$TARGET,$OTHER" -F 999 -o out.folded
	run_both 500
	interrupt
	expect_share 99 "$HEALTHY" "^healthy;.*($IN_JIT)"
	expect_some '^mounted;\[truncated\]'
	expect_said 'mounted.*did not answer in time'
}

test_overlay_on_a_hung_mount_holds_nothing_up() {
	mount_hanging_fs
	mkdir empty overlay
	mount -t overlay -o lowerdir=mount:empty overlay overlay
	overlay/mounted compile 0 mounted_code run 0 10 touch 1 run 0 1000000 &
	TARGET=$!
	fake_jit rename healthy compile 0 healthy_code touch 2 run 0 1000000 &
	OTHER=$!
	await test -e 1 -a -e 2
	touch hang
	start_piped -p "$TARGET,$OTHER" -F 999 -o out.folded
	run_both 500
	interrupt
	expect_share 99 "$HEALTHY" "^healthy;.*($IN_JIT)"
	expect_said 'mounted.*did not answer in time'
	rm hang
	record -p "$TARGET" -F 999 -d 0.5
	expect_share 99 "$MOUNTED" "$IN_JIT"
}

test_mount_that_hangs_later_holds_nothing_up() {
	local event states=()
	start_two_targets
	for event in cpu wall; do
		rm -f hang ended
		[[ $event == cpu ]] || states=("$SETTLED")
		start_piped -e "$event" "${states[@]}" -p "$TARGET,$OTHER" -F 499 -o out.folded
		run_both 300
		touch hang
		run_both 500
		interrupt
		expect_share 99 "$HEALTHY" "^healthy;.*($IN_JIT)"
		expect_share 90 "$MOUNTED" "^mounted;.*($IN_JIT)"
	done
}

# A thread that waits for a page of its own code must not have jitprof wait for that page too.
test_target_that_waits_for_its_code_holds_nothing_up() {
	mount_hanging_fs
	head -c 65536 /dev/zero | tr '\0' '\303' >files/code
	fake_jit rename waiting file mount/code touch 1 await go run 16 1000000 &
	TARGET=$!
	fake_jit rename healthy compile 0 healthy_code touch 2 run 0 1000000 &
	OTHER=$!
	sleep 1000 &
	local sleeper=$!
	await grep -q '(sleep) S' "/proc/$sleeper/stat"
	await test -e 1 -a -e 2
	touch hang go
	await grep -q 'State:.[DS].*' "/proc/$TARGET/status"
	start_piped -e wall "$SETTLED" -p "$TARGET,$OTHER,$sleeper" -F 499 -o out.folded
	await_cpu_time "$OTHER" 500
	interrupt
	expect_share 99 "$HEALTHY" "^healthy;.*($IN_JIT)"
	expect_share 100 '^sleep;[^[].*nanosleep' '^sleep;'
	expect_some '^waiting;.*(fuse|fault)'
}

saved_profiles_have() {
	jitprof report profiles -o out.folded && (($(count "$1") >= 20))
}

test_agent_goes_on_and_names_return_with_the_mount() {
	start_two_targets
	touch hang
	start_piped agent -p "$TARGET,$OTHER" -F 199 --dir profiles --interval 0.2
	await saved_profiles_have "$HEALTHY"
	expect_none "$MOUNTED"
	rm hang
	await saved_profiles_have "$MOUNTED"
	interrupt
}

# The server's socket accepts connections, and nothing more.
start_silent_debuginfod() {
	node -e 'const server = net.createServer(() => fs.writeFileSync("asked", "")).listen(0, "127.0.0.1",
		() => fs.writeFileSync("port", String(server.address().port)))' &
	await test -s port
	DEBUGINFOD_URLS=http://127.0.0.1:$(<port)
	export DEBUGINFOD_URLS DEBUGINFOD_CACHE_PATH=$PWD/cache no_proxy='*'
}

has_stopped_sampling() {
	! is_sampling "$RECORDER"
}

# The first recording ends by itself, and the second by the same signal.
test_signal_ends_the_wait_for_debug_files() {
	local duration
	start_silent_debuginfod
	fake_jit rename healthy compile 0 healthy_code run 0 1000000 &
	TARGET=$!
	for duration in 1 1000; do
		rm -f asked ended
		start_piped --debuginfod -p "$TARGET" -F 999 -d "$duration" -o out.folded
		await test -e asked
		await_cpu_time "$TARGET" 100
		((duration > 1)) || await has_stopped_sampling
		interrupt
		expect_some "$HEALTHY" 5
		expect_said 'stopped waiting for debug files'
	done
}

test_signal_ends_the_wait_for_a_reader() {
	local reader status
	fake_jit rename healthy compile 0 healthy_code run 0 1000000 &
	TARGET=$!
	for reader in absent stalled; do
		mkfifo $reader.html
		if [[ $reader == stalled ]]; then
			exec 4<>$reader.html
			head -c 65536 /dev/zero >&4
		fi
		jitprof -p "$TARGET" -F 999 -d 0.3 -o $reader.folded -o $reader.html 2>messages &
		RECORDER=$!
		# The outputs are written in order, so the signal cannot count as the end of the recording.
		await test -e $reader.folded
		kill -TERM "$RECORDER"
		wait "$RECORDER" && status=0 || status=$?
		expect "a failure" "$status == 1"
		jitprof report "$(sed -n 's/.*saved the recording as \(.*\) instead.*/\1/p' messages)" -o out.folded
		expect_some "$HEALTHY" 5
	done
}

test_quit_is_left_to_the_command() {
	set -m
	# shellcheck disable=SC2016 # For the inner shell.
	start_recording -- bash -c 'trap "touch dumped" QUIT; echo $$ >pid; until [ -e dumped ]; do :; done'
	await test -s pid
	await_cpu_time "$(<pid)" 100
	kill -QUIT -- "-$RECORDER"
	wait "$RECORDER"
	expect_some '^bash;' 20
}

# The lowest number that is free becomes the limit, so that no descriptor can be opened.
exhaust_descriptors() {
	local free=0
	while [[ -e /proc/$RECORDER/fd/$free ]]; do
		free=$((free + 1))
	done
	prlimit --pid "$RECORDER" --nofile="$((free + $1)):"
}

# With a few to spare, the failure comes at the first file, at a later one, or at the memory.
test_names_return_after_descriptors_ran_out() {
	local spare
	use_runtime node24
	for spare in 0 3 8; do
		rm -f go ended
		sh -c 'until [ -e go ]; do sleep 0.02; done; exec node /tmp/app/chain.js 200 >/dev/null' &
		TARGET=$!
		start_piped -p "$TARGET" -F 499 -o out.folded
		exhaust_descriptors "$spare"
		touch go
		await has_used "$TARGET" 500
		prlimit --pid "$RECORDER" --nofile=1024:
		await_cpu_time "$TARGET" 1200
		interrupt
		kill_target
		expect_some '_start;.*;wl_main /tmp/app/chain.js:22;wl_outer /tmp/app/chain.js:18' 100
	done
}

in_other_time() {
	unshare --time --fork --boottime "$1" --monotonic "$2" "${@:3}"
}

expect_right_generations_of_churn() {
	local generation
	for generation in 0 1 2 3; do
		expect_none "call_gen_$generation;gen_[^$generation]"
	done
	expect_share 95 "^fake_jit;$FROM_MAIN;.*call_gen_[0-3];gen_[0-3]" ';gen_|\[jit\]|truncated'
}

test_jitprof_in_a_time_namespace() {
	local offset
	for offset in 100000 -2; do
		fake_jit churn 1000000 5 &
		TARGET=$!
		await has_used "$TARGET" 20
		in_other_time "$offset" "$offset" jitprof -e wall -p "$TARGET" -F 999 -d 0.6 -o out.folded 2>messages
		kill_target
		expect_right_generations_of_churn
		in_other_time "$offset" "$offset" jitprof -o out.folded -- fake_jit dump jitdump churn 60 5 2>messages
		expect_right_generations_of_churn
	done
}

test_jitdump_of_a_target_in_a_time_namespace() {
	local offset
	for offset in 100000 -2; do
		record -- unshare --time --fork --monotonic "$offset" fake_jit dump jitdump churn 60 5
		expect_right_generations_of_churn
	done
}
