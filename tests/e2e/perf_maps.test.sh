# shellcheck shell=bash
# shellcheck disable=SC2016 # $PPID is for the shells that the tests start.
# Names from a perf map that grows, is rewritten or has bad lines.
# This suite also runs in the VMs, so it uses only the project's own workloads.

# Of the samples in churned code, how many have the name that their caller vouches for.
expect_generations_right() {
	expect_share "$1" 'call_gen_0;gen_0|call_gen_1;gen_1|call_gen_2;gen_2|call_gen_3;gen_3' \
		';gen_[0-9]|\[jit\]'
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
