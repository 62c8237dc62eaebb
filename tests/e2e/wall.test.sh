# shellcheck shell=bash
# -e wall on native threads. tools/vm runs it too.

IN_THREAD='^waits( \[[a-z]+\])?;[^[][^;]*;[^;]*'

start_waits() {
	waits "$@" >started &
	WAITS=$!
	await grep -q started started
}

test_works_ten_and_sleeps_thirty() {
	record -e wall --no-env -F 99 -d 10 --split state -- waits cycle >ratios
	expect_near "1:3, as the thread measures it" "$(count ';cycle;rest') / $(count ';cycle;work')" "$(tail -n 1 ratios)" 10
	expect_share 95 "$IN_THREAD;cycle;work" 'running.;.*;cycle;'
	expect_share 99 "$IN_THREAD;cycle;rest;usleep;.*nanosleep" 'sleeping.;.*;cycle;'
	expect "nothing lost" "$(counter lost) == 0 && $(counter samples) == $(counter taken)"
}

test_threads_that_sleep_throughout() {
	start_waits 1000
	# The ring takes a twentieth of them at a time.
	record -e wall -F 19 -d 1.5 -p "$WAITS" --buffer 1m --split thread
	expect "every thread" "$(grep -cE ';slumber;[^;]*pause;' out.folded) == 1000"
	expect "each as often" "$(awk '{ print $NF }' out.folded | sort -u | wc -l) == 1"
	expect_near "all of the time" "$(counter samples) / 1001" "$(counter duration_ns) / 1e9 * 19" 20
	expect "all whole" "$(counter truncated) + $(counter lost) + $(counter degraded) == 0"
}

test_states() {
	start_waits rival rival child 1
	record -e wall -d 1.5 -p "$WAITS" -o all.pb.gz --split state
	expect_share 100 "^waits .sleeping.;.*;slumber;" ';slumber'
	expect_share 100 "^waits .io.;.*;child;" ';child;.*kernel_clone'
	expect_some '^waits .running.;.*;rival'
	expect_some '^waits .runnable.;.*;rival'
	expect_near "two threads' time" "$(count ';rival') / $(count ';slumber')" 2 25
	jitprof report all.pb.gz >view 2>messages
	expect_in view "^Threads' time: .* s, .*% running, .*% runnable, .*% sleeping, .*% io$"

	local waiting
	waiting=$(count '^waits .(runnable|io).;')
	jitprof report all.pb.gz --state runnable,I/O -o out.folded 2>messages
	expect "those states of a saved profile" "$(count '') == $waiting"

	record -e wall -d 1 -p "$WAITS" --state off-cpu --split state
	expect_none running
	expect_some '^waits .runnable.;.*;rival'
	expect_some ';slumber'
}

test_follows_a_command_and_its_children() {
	record -e wall -F 99 -- sh -c 'sleep 1 & waits 1 >/dev/null & sleep 1; kill $!'
	expect_some '^sleep;.*nanosleep' 100
	expect_some "$IN_THREAD;slumber;" 50
	expect_none '^jitprof;'
}

test_many_processes() {
	local i
	for ((i = 0; i < 40; i++)); do
		sleep 1000 &
	done
	start_waits 1
	sleep 1000 &
	record -e wall -d 1 --split pid -p "$(jobs -p | head -n 41 | xargs)"
	expect "each target and no other" "$(cut -d ';' -f 1 out.folded | sort -u | wc -l) == 41"
	expect_none "^sleep-$!;"
}

test_all_takes_sleeping_jits_in_deeper_namespaces() {
	sleep 1000 &
	unshare --pid --fork --mount-proc sh -c 'fake_jit compile 0 hot sh "touch ready; sleep 1000"; :' &
	await test -e ready
	record -e wall -d 1.5 -a
	expect_share 100 "^fake_jit;$FROM_MAIN;interpret;run_shell;.*wait4"
}

test_frame_pointers() {
	native_fp chain 100000 &
	await has_used $! 50
	kill -STOP $!
	record -e wall -d 1 --unwind fp -p $!
	expect_share 100 ';main;.*;do_signal_stop'
}

test_agent_keeps_sleepers_across_intervals() {
	start_waits 10
	jitprof agent -e wall -F 99 -p "$WAITS" --interval 0.5 -d 2 --dir saved 2>messages
	local files=(saved/*.pb.gz)
	jitprof report "${files[2]}" -o out.folded --stats out.json 2>messages
	expect_near "all of an interval" "$(count "$IN_THREAD;slumber;")" "$(counter duration_ns) / 1e9 * 990" 20
}

test_wrong_usage() {
	expect_refusal 2 'add -e wall' jitprof --state sleeping -p 1
	expect_refusal 2 "unknown state 'idle'" jitprof -e wall --state idle -p 1
	echo 'a;b 1' >plain.folded
	expect_refusal 1 'recorded with -e wall' jitprof report plain.folded --state io
}
