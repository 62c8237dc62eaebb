# shellcheck shell=bash
# shellcheck disable=SC2016 # $PPID and $$ are for the shells that the tests start.
# Stacks of native code, and the count of those that are lost.
# This suite also runs in the VMs, so it uses only the project's own workloads.

test_native_chain_is_whole() {
	record -- native chain 500
	expect_share 99 "^native;$FROM_MAIN;wl_outer;wl_middle;wl_leaf" wl_leaf
	expect "written plus lost is taken" "$(count .) + $(counter lost) == $(counter taken)"
	expect_said '^jitprof: [0-9]+ samples, [0-9.]+% whole, 100.0% named, 0 lost'
}

test_all_threads_of_a_running_process() {
	native threads 100000 &
	await sh -c "grep -qx worker /proc/$!/task/*/comm"
	record -p $! -d 2 -F 499 --split thread
	expect_share 99 "^native/native-$!;$FROM_MAIN;.*wl_outer;wl_middle;wl_leaf" '^native/native'
	expect_share 99 '^native/worker-[0-9]+;[^[][^;]*;[^;]*;worker;wl_outer;wl_middle;wl_leaf' '^native/worker'
}

test_recursion_is_whole_up_to_the_limit() {
	local depth
	# The ring holds the whole run, so that no stack is cut short because the reader was held up.
	for depth in 126 127 128 1000; do
		record --buffer 64m -- native recurse 300 "$depth"
		expect_share 99 "^native;$FROM_MAIN;.*descend;wl_leaf" wl_leaf
		expect "depth $depth" "$(grep -m1 'wl_leaf [0-9]*$' out.folded | grep -o descend | wc -l) == $depth"
	done
	record -F 199 -- native recurse 1000 20000
	expect_share 100 '^native;\[truncated\];descend;.*descend;wl_leaf' wl_leaf
	expect "them to be counted" "$(counter truncated) >= $(count wl_leaf)"
}

test_signal_frame() {
	record -- native signal 300
	expect_share 99 "^native;$FROM_MAIN;in_handler;raise;.*;on_signal;wl_leaf" wl_leaf
}

test_signal_stack() {
	record -- roots altstack 300
	expect_share 99 "^roots;$FROM_MAIN;wl_raise;raise;.*;wl_handler;wl_leaf" wl_leaf
}

test_wall_time_on_a_signal_stack() {
	record -e wall -F 199 -- roots altstack-asleep 700
	expect_share 95 "^roots[^;]*;(.sleeping.;)?$FROM_MAIN;wl_raise;raise;.*;wl_handler;" wl_handler
}

# For a few instructions, the kernel has restored only some of the registers.
test_return_from_a_signal() {
	record -F 2999 -- native signals 700
	expect_share 90 "^native;$FROM_MAIN;take_signals;raise;" sys_rt_sigreturn
}

test_vdso_and_plt() {
	record -- native clock 500
	expect_share 99 "^native;$FROM_MAIN;read_the_clock" 'clock_gettime|vdso|@plt'
	expect_some 'clock_gettime;(\[vdso\]|[_a-z]*clock_gettime)'
}

test_kernel_frames_are_on_top() {
	record --split kind -- native kernel 400
	expect_share 99 "^native;$FROM_MAIN;read_zeroes;$IN_READ;(entry_SYSCALL_64|el0t?_(64_)?sync)[^;]*_\[k\];.*;vfs_read_\[k\];(read_zero|__arch_clear_user)" \
		'(read_zero|__arch_clear_user)_\[k\]'
}

test_page_faults_weigh_what_the_kernel_counted() {
	record -e page-faults -- sh -c 'native faults 500; cat /proc/$$/stat >stat'
	expect_share 95 "^native;$FROM_MAIN;touch_pages" touch_pages
	expect_near "the minor faults of the shell's children" "$(count '^native;')" "$(cut -d ' ' -f 11 stat)" 10
}

test_frame_pointer_walk() {
	record --unwind fp -- native_fp chain 400
	expect_share 99 '^native_fp;(_start;__libc_start_main;)?[^[][^;]*;main;wl_outer;wl_middle;wl_leaf$' 'wl_leaf$'
	record --unwind fp -- native chain 400
	expect_share 100 '^native;\[truncated\];' 'wl_leaf$'
}

expect_paths_right() {
	expect_share 100 "^paths;($FROM_MAIN;walk(;digit_[0-9])+|\[truncated\].*);check_[0-9]" ';check_[0-9]'
	expect "no wrong check digit" "$(awk -F '_' '/;walk;.*;check_[0-9]/ { sub(/.*;walk;/, "")
		wrong += ($2 + $3 + $4 + $5 + $6) % 10 != $7 + 0 } END { print wrong + 0 }' out.folded) == 0"
	expect "written plus lost is taken" "$(count .) + $(counter lost) == $(counter taken)"
}

test_many_call_paths() {
	record -F 999 -- paths 1500
	expect_paths_right
	expect "most samples to have a path of their own" "$(grep -c ';check_[0-9]' out.folded) > $(count ';check_[0-9]') * 0.6"
	expect_share 40 ';walk;digit_0' ';check_[0-9]'
	expect_share 40 ';walk;digit_[1-4]' ';check_[0-9]'
}

test_many_call_paths_with_a_small_buffer() {
	start_recording --buffer 64k -F 1999 -- sh -c 'paths 200; kill -STOP $PPID; paths 200; kill -CONT $PPID; paths 200'
	wait "$RECORDER"
	expect_paths_right
	expect "a loss" "$(counter lost) > 0"
	expect_said '[1-9][0-9]* lost'
}

test_small_buffer_loses_samples_and_says_so() {
	start_recording --buffer 64k -F 999 -- native recurse 1500 300
	# jitprof lets the command go only after it has started to sample.
	await pidof native >pid
	kill -STOP "$RECORDER"
	await has_used "$(<pid)" 1000
	kill -CONT "$RECORDER"
	wait "$RECORDER"
	expect "a loss" "$(counter lost) > 0 && $(counter degraded) > 0"
	expect "written plus lost is taken" "$(count .) + $(counter lost) == $(counter taken)"
	expect_share 100 "^native;($FROM_MAIN|\[truncated\]);.*descend;wl_leaf" wl_leaf
	expect_said '[1-9][0-9]* lost'
}
