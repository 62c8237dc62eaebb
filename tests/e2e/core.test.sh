# shellcheck shell=bash
# shellcheck disable=SC2016 # $PPID is for the shell that fake_jit starts.
# Stacks and names, with only the project's own workloads. This suite also runs in the VMs.

# Of the samples in churned code, how many have the name that their caller vouches for.
expect_generations_right() {
	expect_share "$1" 'call_gen_0;gen_0|call_gen_1;gen_1|call_gen_2;gen_2|call_gen_3;gen_3' \
		';gen_[0-9]|\[jit\]'
}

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

test_signal_stack_running_and_asleep() {
	local chain="$FROM_MAIN;wl_raise;raise;.*;wl_handler"
	record -- roots altstack 300
	expect_share 99 "^roots;$chain;wl_leaf" wl_leaf
	record -e wall -F 199 -- roots altstack-asleep 700
	expect_share 95 "^roots[^;]*;(.sleeping.;)?$chain;" wl_handler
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
	expect_share 99 "^native;$FROM_MAIN;read_zeroes;.*read[^;]*;entry_SYSCALL_64[^;]*_\[k\];.*;vfs_read_\[k\];read_zero" \
		'read_zero_\[k\]'
}

test_other_event() {
	record -e page-faults -- native faults 500
	expect_share 95 "^native;$FROM_MAIN;touch_pages" touch_pages
}

test_frame_pointer_walk() {
	record --unwind fp -- native_fp chain 400
	expect_share 99 '^native_fp;[^[][^;]*;main;wl_outer;wl_middle;wl_leaf$' 'wl_leaf$'
	record --unwind fp -- native chain 400
	expect_share 100 '^native;\[truncated\];' 'wl_leaf$'
}

test_reused_address_gets_the_right_name() {
	record -- fake_jit churn 2000 2
	expect_generations_right 99.5
	expect_share 99.5 "^fake_jit;$FROM_MAIN;" ';gen_[0-9]'
}

test_reused_address_in_a_running_process() {
	fake_jit churn 100000 2 &
	await test -s /tmp/perf-$!.map
	record -p $! -d 3 -F 999
	expect_generations_right 99.5
}

test_buffered_map_is_ambiguous_and_not_wrong() {
	record -- fake_jit buffered churn 600 2
	expect_none 'call_gen_0;gen_[123]|call_gen_1;gen_[023]|call_gen_2;gen_[013]|call_gen_3;gen_[012]'
	expect "them to be counted" "$(counter ambiguous) >= 500"
}

test_map_written_at_exit() {
	record -- fake_jit buffered compile 0 late run 0 300
	expect_share 100 ';run;late' ';late|\[jit\]'
}

test_number_styles() {
	printf '%s\n' '0x0000000010000000 0x0000000000000040 int demo.A.f(int, long)' \
		'0x10000100 40 b with spaces' '10000200 4A c' >lines
	record -o out.pb.gz -- fake_jit sh 'cp lines /tmp/perf-$PPID.map' emit 0 emit 1 emit 2 run 0 100 run 1 100 run 2 100
	expect_some ';demo.A.f$'
	expect_some ';b with spaces$'
	expect_some ';c$'
	gzip -dc out.pb.gz >raw
	expect_in raw 'int demo.A.f\(int, long\)'
}

test_map_with_no_usable_line() {
	record -- fake_jit sh 'echo not a map >/tmp/perf-$PPID.map' emit 0 run 0 200
	expect_some ';\[jit\]'
	expect_said 'warning: fake_jit, pid [0-9]+: /tmp/perf-[0-9]+.map has no usable line'
}

test_half_written_line_waits() {
	record -- fake_jit emit 0 sh 'printf "10000000 40 be" >/tmp/perf-$PPID.map' run 0 200 \
		sh 'echo ta >>/tmp/perf-$PPID.map' run 0 100
	expect_share 100 ';beta' ';be(ta)?(;|$)|\[jit\]'
}

test_bad_lines_lose_nothing_else() {
	{
		printf '10000100 40 RegExp:one\ntwo three\n\n10000200 0 empty\nffffffffffffffff 40 overflow\n10000300 40 '
		head -c 1048576 /dev/zero | tr '\0' x
		printf '\n10000000 40 good\n'
	} >lines
	record -- fake_jit sh 'cp lines /tmp/perf-$PPID.map' emit 0 run 0 200
	expect_share 100 ';good' ';good|\[jit\]'
	expect "three skipped" "$(counter skipped_entries) == 3"
	expect_said 'skipped 3 unusable lines'
}

test_newer_line_wins_only_from_its_time_on() {
	record -- fake_jit compile 0 old run 0 300 sh 'echo 10000004 40 new >>/tmp/perf-$PPID.map' run 0 100
	expect_some ';new'
	expect "old to keep its samples" "$(count ';old') > 2 * $(count ';new')"
}

test_rewritten_map() {
	record -- fake_jit compile 0 first_and_longest run 0 300 \
		sh 'echo 10000000 40 truncated >/tmp/perf-$PPID.map' run 0 300 \
		sh 'echo 10000000 40 renamed >next; mv next /tmp/perf-$PPID.map' run 0 300 \
		sh 'echo 10000000 40 samelen 1<>/tmp/perf-$PPID.map' run 0 300
	local name
	for name in first_and_longest truncated renamed samelen; do
		expect_some ";$name" 200
	done
	expect "the rest to be counted" "$(counter unnamed) == $(count '\[jit\]')"
}

test_code_in_shared_memory() {
	local memory
	for memory in memfd shared; do
		record -- fake_jit memory "$memory" compile 0 hot run 0 200
		expect_share 100 "^fake_jit;$FROM_MAIN;.*run;hot" ';hot|\[jit\]'
		expect_not_in messages warning
	done
}

test_separators_stay_inside_their_frames() {
	record --split thread -o out.pb.gz -- fake_jit rename 'a;b c' compile 0 'demo/A.f(Ldemo/B;)V' \
		compile 1 'x 12' run 0 100 run 1 100
	expect_some '^a:b c/a:b c-[0-9]+;_start;.*;run;demo/A.f\(Ldemo/B:\)V$'
	expect_some ';run;x 12$'
	expect "the counts to add up" "$(count .) == $(counter samples)"
	gzip -dc out.pb.gz >raw
	expect_in raw 'demo/A.f\(Ldemo/B;\)V'
}

test_small_buffer_loses_samples_and_says_so() {
	start_recording --buffer 64k -F 999 -- native recurse 1500 300
	kill -STOP "$RECORDER"
	sleep 1
	kill -CONT "$RECORDER"
	wait "$RECORDER"
	expect "a loss" "$(counter lost) > 0 && $(counter degraded) > 0"
	expect "written plus lost is taken" "$(count .) + $(counter lost) == $(counter taken)"
	expect_share 100 "^native;($FROM_MAIN|\[truncated\]);.*descend;wl_leaf" wl_leaf
	expect_said '[1-9][0-9]* lost'
}
