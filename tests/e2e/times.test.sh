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

# The program ran one function, slept for 300 ms, and ran another. It was sampled every 5 ms.
test_a_saved_file_with_times_opens_whole() {
	local saved=$ROOT/tests/saved/version-1-times.pb.gz
	cut_to "$saved" --since +0
	expect "all samples" "$(count '') == 201 && $(count ';early ') == 72 && $(count ';late ') == 59"
	cut_to "$saved" --until +0.4s
	expect "the first function" "$(count ';early ') == 72 && $(count ';late ') == 0"
	cut_to "$saved" --since +0.4s --until +0.5s
	expect "a third of the sleep" "$(count nanosleep) == 20 && $(count '') == 20"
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

# json FILE EXPRESSION: prints its value, where the file's contents are `it`.
json() {
	node -p "const it = JSON.parse(fs.readFileSync('$1', 'utf8')); String($2)"
}

profiler_cli() {
	PROFILER_CLI_NO_SYMBOLICATE=1 PROFILER_CLI_SESSION_DIR=/tmp/work/sessions "$RUNTIMES/npm/node_modules/.bin/profiler-cli" "$@"
}

# On a busy machine, load gives up waiting for the process that goes on with it.
load_in_firefox() {
	profiler_cli load "$1" >/dev/null 2>&1 || true
	await profiler_cli profile info >said
}

test_firefox_profiler_has_the_threads_times_and_tiers() {
	local start
	record_stall -o all.pb.gz -o all.firefox.json
	cut_to all.pb.gz --split thread,tier
	load_in_firefox all.firefox.json
	expect_in said "contains $(cut -d ';' -f 1 out.folded | sed 's/.*-//' | sort -u | wc -l) threads across 1 process"
	profiler_cli thread functions --thread t-0 --search stall --json >found
	expect "the stall's samples" "$(json found "it.functions.find((f) => f.name == 'stall').totalSamples") == $(count ';stall ')"
	profiler_cli thread samples --thread t-0 >said
	expect_in said '^  v8 (turbofan|maglev|sparkplug|interpreter) '
	start=$(json all.firefox.json 'it.meta.startTime / 1000 + Math.min(...it.threads.map((t) => t.samples.data[0][1])) / 1000')
	profiler_cli zoom push "$(awk "BEGIN { printf \"%f,%f\", $SINCE - $start - 0.001, $UNTIL - $start + 0.001 }")" >/dev/null
	profiler_cli thread functions --thread t-0 --search stall --json >found
	expect "all of them in the stall's span" "$(json found "it.functions.find((f) => f.name == 'stall').totalSamples") == $(count ';stall ')"
	expect "and few others" "$(json found "it.functions.find((f) => f.name == 'stall').totalPercentage") > 90"
}

test_speedscope_has_the_same_shares() {
	record_stall -o all.pb.gz -o all.speedscope.json
	HOME=/tmp/work NODE_PATH=$RUNTIMES/npm/node_modules node "$ROOT/tests/e2e/browser/speedscope.js" all.speedscope.json >table
	cut_to all.pb.gz --split thread
	expect_near "the stall's own milliseconds" "$(awk -F '\t' '$3 ~ /^stall / { print $2 + 0 }' table)" \
		"$(count ';stall [^;]*$') * 1000 / 999" 0.1
}

test_a_span_counts_from_the_earliest_file_in_any_order() {
	local start
	for start in 1 2; do
		echo '{"nodes":[{"id":1,"callFrame":{},"children":[2]},{"id":2,"callFrame":{"functionName":"f'$start'"}}],
			"startTime":'$start'000000,"endTime":'$start'002000,"samples":[2],"timeDeltas":[1000]}' >$start.cpuprofile
	done
	jitprof report 2.cpuprofile 1.cpuprofile --until +0.5s -f folded >stacks 2>messages
	expect "the first file's sample" "$(grep -c ';f1 1$' stacks) == 1 && $(wc -l <stacks) == 1"
}

test_cpuprofile_agrees_with_its_own_counts_on_node() {
	local file=/tmp/app/one_stall.js
	jitprof -o own.pb.gz -- node --cpu-prof --cpu-prof-name=node.cpuprofile $file >/dev/null 2>messages
	cut_to node.cpuprofile --value samples
	expect "the stall's samples" "$(count ";serve $file:19;stall $file:7\$") == $(json node.cpuprofile \
		"it.samples.filter((id) => it.nodes.find((node) => node.id == id).callFrame.functionName == 'stall').length")"
	expect_some ';stall '
	jitprof diff node.cpuprofile own.pb.gz >table 2>messages
	expect "one row, with a share on both sides" "$(grep -cE " [1-9][0-9]*\.[0-9]% +[1-9][0-9]*\.[0-9]%  stall $file:7" table) == 1"
}
