# shellcheck shell=bash
# The quality line, the causes that it counts, and the hint that follows from the leading one.

unset "${!DOTNET_@}" "${!BUN_@}" PYTHONPERFSUPPORT RUBYOPT
export HOME=/tmp/work DENO_NO_UPDATE_CHECK=1 DO_NOT_TRACK=1

# expect_counted PERCENT COUNTER
expect_counted() {
	expect "enough samples" "$(counter samples) >= 50"
	expect "$1% $2" "$(counter "$2") + 0 >= $(counter samples) * $1 / 100"
}

expect_causes_to_add_up() {
	local flaw
	for flaw in truncated unnamed; do
		expect "a cause for each $flaw sample" \
			"$(counter "$flaw") == $(awk "/\"${flaw}_/ { sum += \$2 } END { print sum + 0 }" out.json)"
	done
}

# Records 300 ms of a program's CPU time, once it has used as much to start.
record_running() {
	"$@" >/dev/null &
	TARGET=$!
	await has_used "$TARGET" 300
	start_recording -F 999 --buffer 64m -o out.pb.gz -p "$TARGET"
	await_cpu_time "$TARGET" 300
	finish_recording
	kill_target
}

# expect_interpreted ADVICE COMMAND...
expect_interpreted() {
	record_running "${@:2}"
	expect_counted 90 unnamed
	expect_counted 90 unnamed_interpreted
	expect_causes_to_add_up
	expect_said '^jitprof: [0-9]+ samples, [0-9.]+% whole, [0-9]\.[0-9]% named, [0-9]+ lost'
	expect_said "hint: .*pid $TARGET: .*the interpreter but not its functions; .*$1"
}

test_an_unknown_luajit_and_perl_are_unnamed() {
	LC_ALL=C sed 's/LuaJIT 2\.1\./LuaJIT 3.0./' /usr/bin/luajit >luajit
	chmod +x luajit
	expect_interpreted LuaJIT ./luajit -joff /tmp/app/chain.lua 100
	expect_interpreted 'cannot name those of Perl' perl -e '1 while 1'
}

test_bun_marks_what_it_interprets() {
	use_runtime bun
	expect_interpreted useJITDump env BUN_JSC_useJIT=0 bun /tmp/app/chain.js 100
	expect_share 90 ';\[interpreted\];\[interpreted\];\[interpreted\]'
}

test_deno_is_told_the_rest_of_its_switch() {
	use_runtime deno
	record_running deno run --v8-flags=--perf-basic-prof,--no-opt,--no-maglev,--no-sparkplug /tmp/app/chain.js 100
	expect_counted 80 unnamed_interpreted
	expect_said 'hint: deno.*--interpreted-frames-native-stack'
}

test_native_work_beside_an_interpreter_is_named() {
	use_runtime ruby
	record -- env LD_PRELOAD="$RUNTIMES"/ruby/lib/libruby.so native fiber 150
	expect "99% named" "$(counter unnamed) <= $(counter samples) / 100"
	expect_not_in messages hint
}

test_report_page_and_merge_keep_the_counts() {
	local line unnamed
	record_running perl -e '1 while 1'
	line=$(sed -n 's/^jitprof: \([0-9]* samples.*\)/\1/p' messages)
	unnamed=$(counter unnamed_interpreted)
	jitprof report out.pb.gz -o out.html 2>messages
	expect_said "$line"
	expect_in out.html "$line"
	cp out.pb.gz copy.pb.gz
	jitprof report out.pb.gz copy.pb.gz -o out.folded --stats out.json
	expect "the causes of both" "$(counter unnamed_interpreted) == 2 * $unnamed"
	expect_causes_to_add_up
}

test_many_short_processes_get_one_hint() {
	# shellcheck disable=SC2016 # The variables are for the shell and for Perl.
	record -F 499 -- sh -c 'for i in $(seq 40); do perl -e "\$x++ while \$x < 300000"; done'
	expect_said 'hint: perl, pid [0-9]+ and [0-9]+ more: .*Perl'
	expect "one hint" "$(grep -c 'hint: perl' messages) == 1"
}

test_fork_that_does_next_to_nothing_gets_no_hint() {
	# shellcheck disable=SC2016 # These are Perl's variables.
	record -- perl -e 'if (!fork) { $0 = "child"; 1 for 1 .. 100000; exit } wait; 1 while (times)[0] < 0.5'
	expect_said 'hint: perl, pid [0-9]+: '
	expect_not_in messages 'hint: child'
}

test_full_ring_is_blamed_and_not_node() {
	use_runtime node22
	node -e 'function deep(n) { if (n) return deep(n - 1) + 1; for (;;); } deep(500)' &
	TARGET=$!
	await has_used "$TARGET" 300
	start_recording -F 999 --buffer 1m -p "$TARGET"
	kill -STOP "$RECORDER"
	await_cpu_time "$TARGET" 300
	kill_target
	kill -CONT "$RECORDER"
	finish_recording
	expect "samples cut by the ring" "$(counter truncated_ring_full) + 0 >= 5"
	expect_causes_to_add_up
	expect_said 'hint: .*ring buffer overflowed'
	expect_not_in messages 'perf-basic-prof|frame pointer'
}

test_deep_stack_is_blamed_and_not_unwind_information() {
	use_python 315
	record --buffer 64m -F 199 -- python -c 'import sys
sys.setrecursionlimit(100000)
def deep(n): return max(map(deep, [n - 1])) if n else sum(range(30000000))
deep(2000)'
	expect_said 'hint: .*deeper than jitprof follows'
	expect_not_in messages 'frame pointer'
	expect_causes_to_add_up
}

test_frame_pointer_mode_is_blamed() {
	record --unwind fp -- perl -e '1 for 1 .. 10000000'
	expect_counted 50 truncated_frame_pointers
	expect_said 'hint: perl.*--unwind fp needs a frame pointer'
}

