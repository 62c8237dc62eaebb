# shellcheck shell=bash
# Each sample's time: --since and --until, and the formats of other viewers.

cut_to() {
	jitprof report "$@" -o out.folded --stats out.json 2>messages || fail "report exited with $?"
}

# Records one_stall.js, and sets SINCE and UNTIL to the times around its stall.
record_stall() {
	use_runtime node24
	jitprof "$@" -- node /tmp/app/one_stall.js >stalled 2>messages
	read -r SINCE UNTIL <stalled
}

# expect_stall_in FILE|DIR: the span has all of the stall and little else, and the parts make up the whole.
expect_stall_in() {
	local stalled
	cut_to "$1"
	sort out.folded >whole
	stalled=$(count ';stall ')
	cut_to "$1" --since "$SINCE" --until "$UNTIL"
	expect "all of the stall" "$(count ';stall ') == $stalled"
	expect_share 90 ';stall ' ';serve '
	expect_near "the span's length" "$(counter duration_ns) / 1e9" "($UNTIL - $SINCE)" 0.01
	expect_said "the span is \+[0-9.]+s to \+[0-9.]+s, or $(date -d "@$SINCE" +%FT%T.%3N)"
	cp out.folded parts
	jitprof report "$1" --until "$SINCE" -f folded >>parts 2>messages
	jitprof report "$1" --since "$UNTIL" -f folded >>parts 2>messages
	jitprof report parts -f folded 2>messages | sort | cmp - whole
}

test_a_stall_is_cut_out_of_a_file() {
	record_stall -o all.pb.gz
	expect_stall_in all.pb.gz
	cut_to all.pb.gz --since +0.1s --until +150ms
	expect_said 'the span is \+0.100s to \+0.150s'
	jitprof report - --since +.1 --until +0.15 -f folded <all.pb.gz 2>messages | cmp - out.folded
	jitprof diff all.pb.gz all.pb.gz --since +0 --until +0.1s >table 2>messages
	expect_said 'after: the span is \+0.000s to \+0.100s'
	expect_refusal 1 'found no profile in that span' jitprof report all.pb.gz --since +1h
	expect_refusal 2 'is not a time' jitprof report all.pb.gz --since +soon
}

test_a_stall_is_cut_out_of_a_directory() {
	record_stall agent --dir profiles -F 999 --interval 1
	expect_stall_in profiles
}

test_a_sleeping_thread_is_cut_by_time() {
	jitprof -e wall -F 200 -o all.pb.gz -- sleep 1 2>messages
	cut_to all.pb.gz
	local all
	all=$(count '')
	cut_to all.pb.gz --until +0.5s
	local first
	first=$(count '')
	cut_to all.pb.gz --since +0.5s
	expect "two parts of the whole" "$first > 0 && $(count '') > 0 && $first + $(count '') == $all"
}

test_a_file_without_times_is_taken_whole() {
	local saved=$ROOT/tests/saved
	cut_to "$saved/version-1.pb.gz" --since +0.01s --until +0.02s --split pid,thread,tier,line,kind
	cmp out.folded "$saved/version-1.folded"
	expect_said 'note: 1 file has no times for its samples, and was taken whole'
	expect_refusal 1 'found no profile in that span' jitprof report "$saved/version-1.pb.gz" --since +1h
	cut_to "$saved/version-1.pb.gz" "$saved/version-1.folded" --since +0
	expect_said 'note: left out 1 file with no date'
}
