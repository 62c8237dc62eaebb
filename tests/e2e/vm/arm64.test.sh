# shellcheck shell=bash
# What only arm64 has, and a short pass over the rest. Run it with tools/vm --arch arm64.
# shellcheck source=tests/e2e/vm/lib.sh
source "$ROOT/tests/e2e/vm/lib.sh"

test_native_code_generated_code_and_their_listings() {
	record --asm -o out.pb.gz -- sh -c 'native chain 150; native clock 300; fake_jit shape frameless-caller compile 0 hot run 0 150 sleep 1000'
	expect_share 99 "^native;$FROM_MAIN;wl_outer;wl_middle;wl_leaf" wl_leaf
	expect_share 99 "^native;$FROM_MAIN;read_the_clock" 'read_the_clock|clock_gettime@plt'
	expect_share 99 "^fake_jit;$FROM_MAIN;.*run;hot;native_leaf" native_leaf
	expect_none '[$][xd]'
	jitprof report out.pb.gz >view 2>messages
	expect_in view '^Recorded on aarch64'
	jitprof report out.pb.gz -f asm >listing 2>messages
	expect_in listing ' bl #0x[0-9a-f]+  ; clock_gettime@plt'
}

test_a_leaf_without_a_frame_keeps_its_caller() {
	record --unwind fp -- native_fp chain 150
	expect_share 99 "^native_fp;$FROM_MAIN;wl_outer;wl_middle;wl_leaf\$" 'wl_leaf$'
}

test_a_profile_from_x86_64_opens() {
	jitprof report "$ROOT/tests/saved/version-1.pb.gz" --split pid,thread,tier,line,kind -o out.folded 2>messages
	cmp out.folded "$ROOT/tests/saved/version-1.folded"
}

test_the_agent_records_a_jit_and_its_sleeping_thread() {
	fake_jit compile 0 hot touch ready run 0 100000 &
	waits 1 >started &
	await test -e ready
	await grep -q started started
	jitprof agent -e wall -F 199 -p "$(jobs -p | xargs)" --interval 0.5 -d 1 --dir saved 2>messages
	jitprof report saved -o out.folded 2>messages
	expect_share 99 "^fake_jit;$FROM_MAIN;.*run;hot" ';hot|\[jit\]'
	expect_share 99 '^waits;[^[][^;]*;[^;]*;slumber;' slumber
}
