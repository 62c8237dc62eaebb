# shellcheck shell=bash
# shellcheck disable=SC2016 # $PPID and $$ are for the shells that the tests start.
# Which processes are recorded, and their names across fork, exec and the reuse of a pid.
# This suite also runs in the VMs, so it uses only the project's own workloads.

# shellcheck source=tests/e2e/jit_lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/jit_lib.sh"

test_native_process_is_left_out_until_asked_for() {
	record_all
	native chain 150
	fake_jit compile 0 hot_code run 0 150
	finish_recording
	expect_named fake_jit hot_code
	expect "no other process" "$(count .) == $(count '^fake_jit;')"
	expect "written plus lost is taken" "$(count .) + $(counter lost) == $(counter taken)"

	record_all --native
	native chain 150
	finish_recording
	expect_share 99 "^native;$FROM_MAIN;wl_outer;wl_middle;wl_leaf" wl_leaf
}

test_process_that_ends_unseen_is_reported() {
	fake_jit emit 0 touch ready await go run 0 200 &
	local unseen=$!
	await test -e ready
	kill -STOP "$unseen"
	record_all
	kill -STOP "$RECORDER"
	touch go
	kill -CONT "$unseen"
	wait "$unseen"
	kill -CONT "$RECORDER"
	fake_jit compile 0 hot_code run 0 150
	finish_recording
	expect_named fake_jit hot_code
	expect_said 'left out [0-9]{3} samples of processes that ended before they could be classified'
}

test_process_that_becomes_a_jit_is_picked_up() {
	record_all
	fake_jit spin 100 rename late compile 0 late_code run 0 400
	sh -c 'i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done; exec fake_jit compile 0 execed_code run 0 150'
	finish_recording
	expect_named late late_code
	expect_named fake_jit execed_code
	expect_none '^sh;'
}

test_descendants_present_future_and_reparented() {
	fake_jit rename stranger compile 0 stranger_code await go run 0 100 &
	fake_jit fork rename present compile 0 present_code touch ready await go run 0 150 touch 1 end \
		await go fork exec /tmp/bin/fake_jit rename future compile 0 future_code run 0 150 touch 2 end \
		fork exec /bin/sh -c 'fake_jit await orphaned rename orphan compile 0 orphan_code run 0 150 touch 3 &' end \
		await 1 await 2 wait touch orphaned await 3 &
	local target=$!
	await test -e ready
	start_recording -p $target -F 999
	touch go
	wait $target
	finish_recording
	expect_named present present_code
	expect_named future future_code
	expect_named orphan orphan_code
	expect_none stranger
}

test_same_program_twice_and_exec() {
	cp /tmp/bin/native again
	record --split pid -- sh -c 'native chain 120; ./again chain 120; ./again chain 120
		fake_jit compile 0 old_code run 0 120 exec /tmp/bin/native recurse 120 3'
	expect_share 99 "^(native|again)[^;]*;$FROM_MAIN;(wl_outer;wl_middle|.*descend);wl_leaf" wl_leaf
	expect "four runs" "$(awk -F ';' '/wl_leaf/ && !seen[$1]++' out.folded | wc -l) == 4"
	expect_named 'fake_jit[^;]*' old_code
}

test_exec_leaves_the_old_names_behind() {
	record -- sh -c 'fake_jit compile 0 old_code run 0 120 exec /tmp/bin/fake_jit rename silent emit 0 run 0 120
		fake_jit compile 0 old_code compile 1 old_code run 0 120 exec /tmp/bin/fake_jit \
			rename appends compile 0 new_code run 0 120 rename unlisted emit 1 run 1 120'
	expect_named fake_jit old_code
	expect_unnamed silent
	expect_named appends new_code
	expect_unnamed unlisted
}

test_reused_pid_with_a_leftover_map() {
	record_all
	with_pid 500 fake_jit rename first compile 0 first_code compile 1 first_code run 0 120
	with_pid 500 fake_jit rename silent emit 0 run 0 120
	with_pid 500 native chain 120
	with_pid 500 fake_jit rename appends compile 0 new_code run 0 120 rename unlisted emit 1 run 1 120
	with_pid 500 fake_jit rename rewrites emit 0 sh 'echo 10000000 40 last_code >/tmp/perf-500.map' run 0 120
	finish_recording
	expect_named first first_code
	expect_unnamed silent
	expect_said 'silent, pid 500: ignored /tmp/perf-500.map: it is older than the process'
	expect_none '^native;'
	expect_named appends new_code
	expect_unnamed unlisted
	expect_named rewrites last_code
}

test_map_that_grew_after_its_last_sample_is_warned_of() {
	record_all
	# If the recorder ran on, it might see the map before the next process appends, and then it would know.
	with_pid 500 fake_jit rename first compile 0 first_code run 0 120 sh "sleep 0.5; kill -STOP $RECORDER" compile 1 late_code
	sleep 0.1
	with_pid 500 fake_jit rename appends compile 0 new_code sh "kill -CONT $RECORDER" run 0 120
	finish_recording
	expect_named appends new_code
	expect_said 'appends, pid .*: /tmp/perf-500.map may be older than the process, and old lines'
}

test_forked_child_has_its_parents_names_as_of_the_fork() {
	record -- fake_jit compile 0 old_code run 0 300 \
		fork rename child await reused run 0 120 rename unlisted emit 1 run 1 120 \
		rename recompiled compile 0 own_code run 0 120 end \
		compile 0 new_code compile 1 other_code touch reused rename parent run 0 120 wait
	expect_named fake_jit old_code
	expect_named child old_code
	expect_unnamed unlisted
	expect_named recompiled own_code
	expect_named parent new_code
}

test_child_of_a_parent_that_was_never_sampled() {
	fake_jit compile 0 kept_code compile 1 old_code fork await go rename kept run 0 120 rename reused run 1 120 end \
		compile 1 new_code touch ready wait &
	local target=$!
	await test -e ready
	start_recording -p $target -F 999
	touch go
	wait $target
	finish_recording
	expect_named kept kept_code
	expect_named reused '(old_code|\[jit\])'
}

test_child_outlives_its_parents_map() {
	record -- sh -c 'fake_jit compile 0 old_code fork rename child run 0 120 touch sampled await go run 0 300 end \
		await sampled sh "echo 10000000 40 new_code >/tmp/perf-\$PPID.map" touch go wait'
	expect_named child '(old_code|\[jit\])'
	expect_some '^child;.*;old_code'
}

test_forked_child_follows_shared_code() {
	record -- fake_jit memory shared compile 0 old_code run 0 120 \
		fork rename child await reused run 0 150 end compile 0 new_code touch reused wait
	expect_some "^child;$IN_JIT;new_code" 100
	expect_none '^child;.*old_code'
}

test_main_thread_exits_first() {
	fake_jit rename early compile 0 early_code thread await go run 0 150 &
	local target=$!
	await grep -q '^State:.Z' /proc/$target/status
	record_all
	touch go
	wait $target
	fake_jit rename late compile 0 old_code run 0 50 thread sleep 300 compile 0 late_code run 0 150
	finish_recording
	expect_share 100 '^early;[^[][^;]*;[^;]*;interpret;run;early_code' '^early;.*(_code|\[jit\])'
	expect_share 100 '^late;[^[][^;]*;[^;]*;interpret;run;late_code' '^late;.*(late_code|\[jit\])'
}
