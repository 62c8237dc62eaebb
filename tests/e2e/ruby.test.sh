# shellcheck shell=bash
# Ruby's frames, read with no switch.

unset RUBYOPT RUBY_YJIT_ENABLE RUBY_ZJIT_ENABLE RUBY_MN_THREADS

IN_C='(;[^; #]+)*'
FROM_START='^ruby;[^;]+;__libc_start_main.*;ruby_run_node'
AT=' /tmp/app/shop.rb:[0-9]+'
# C frames may lie between a method in C and what it calls, and nowhere else.
CALLERS="Object#run$AT$IN_C;Shop.serve$AT;Enumerable#each_slice$IN_C;Range#each$IN_C;block in Shop.serve$AT$IN_C"
CALLERS+=";Shop::Cart.check_out$AT$IN_C;Shop::Cart#total$AT;Enumerable#sum$IN_C;Shop::Cart#each$AT;Hash#each_value$IN_C"
CALLERS+=";block in Shop::Cart#total$AT$IN_C"
CHAIN="$CALLERS;(Shop::Pricing#price$AT(;Integer#.)?|Shop::Cart#search_[a-z_]+$AT(;String#index)?)$IN_C\$"
IN_LEAF='#(price|search_[a-z_]+) '

# 31 is the distribution's, which is stripped, and 40 the newest. 310 is 3.1.0 and 402 is 4.0.2.
use_ruby() {
	case $1 in
	31) PATH=/tmp/bin:/usr/bin:$PATH ;;
	40) use_runtime ruby ;;
	*) use_runtime "ruby$1" ;;
	esac
}

# record_ruby MILLISECONDS ARGUMENT...: for that much CPU time, with the options in OPTIONS.
# DOCTOR=1 also leaves a report.
record_ruby() {
	start_with_input ruby --disable-gems "${@:2}"
	await_cpu_time "$TARGET" 100
	# shellcheck disable=SC2086 # One option to a word.
	start_recording -F 999 -o out.pb.gz -p "$TARGET" ${OPTIONS-}
	await_cpu_time "$TARGET" "$1"
	finish_recording
	[[ -z ${DOCTOR-} ]] || jitprof doctor -p "$TARGET" >report
	kill_target
}

expect_no_flaws() {
	expect "99% whole and named" "$(counter truncated) + $(counter unnamed) <= $(counter samples) / 100"
}

# expect_chain ROOT: the rest of the samples are in the chain's callers.
expect_chain() {
	expect_no_flaws
	expect_share 99 "$1$IN_C;$CHAIN" "$IN_LEAF"
	expect_share 85 "$IN_LEAF"
}

split_by() {
	jitprof report out.pb.gz --split "$1" -o out.folded 2>/dev/null
}

expect_callers_lines() {
	expect_share 99 ';<main> [^;]*:48\].*;Object#run [^;]*:41\].*;Shop::Cart#total [^;]*:24\].*;block in [^;]*:25\]' "$IN_LEAF"
}

test_known_chain_and_lines_on_ruby() {
	DOCTOR=1 record_ruby 400 /tmp/app/shop.rb plain 100
	expect_chain "$FROM_START$IN_C;<main> /tmp/app/shop.rb"
	expect_in report '^names +ok'
	split_by line
	expect_callers_lines
	expect_share 80 '#price [^;]*:9\]' '#price '
	expect_none '#price [^;]*:([1-5]|1[2-9]|[2-9][0-9])\]'
}

# expect_compiled_chain TIER OPTION...
expect_compiled_chain() {
	record_ruby 400 "${@:2}" /tmp/app/shop.rb plain 100
	expect_chain "$FROM_START$IN_C;<main> /tmp/app/shop.rb"
	split_by tier
	expect_share 95 ";Object#run [^;]*\[interpreter\].*;block in Shop::Cart#total [^;]*\[$1\];[^;]*${IN_LEAF}[^;]*\[$1\]" "$IN_LEAF"
	split_by line
	expect_callers_lines
	expect_share 95 '#price /tmp/app/shop.rb:6$' '#price [^;]*$'
}

test_compiled_code_has_all_its_callers_on_ruby() {
	local jit jits=()
	mapfile -t jits < <(ruby --help | sed -nE 's/^ +--([yz]jit) .*/\1/p')
	for jit in "${jits[@]}"; do
		expect_compiled_chain "$jit" "--$jit"
	done
	((${#jits[@]})) || skip "this Ruby is built without a JIT"
}

test_perf_map_gives_no_frame_twice() {
	use_ruby 40
	OPTIONS=--asm expect_compiled_chain yjit --yjit-perf
	jitprof report out.pb.gz -f asm >listing
	expect_in listing 'Shop::Pricing#price .*yjit'
}

test_fibers_and_workers_have_their_own_roots_on_ruby() {
	record_ruby 300 /tmp/app/shop.rb fiber 100
	expect_chain "^ruby$IN_C;block \(2 levels\) in <main>$AT"
	start_with_input ruby --disable-gems /tmp/app/shop.rb fork 100
	start_recording -F 999 -p "$TARGET"
	echo >&3
	await pgrep -P "$TARGET" >worker
	await_cpu_time "$(<worker)" 300
	finish_recording
	expect_share 99 "$FROM_START$IN_C;<main> /tmp/app/shop.rb;Kernel#fork$IN_C;block in <main>$AT$IN_C;$CHAIN" "$IN_LEAF"
}

test_freed_and_moved_code_gets_no_wrong_name_on_ruby() {
	OPTIONS='--split line' record_ruby 1000 /tmp/app/churn.rb 100
	expect_some '#inner[0-9]+ .*_leaf ' 100
	expect "no wrong name" "$(awk '/#(outer|inner)/ {
		match($0, /#outer[0-9]+/); n = substr($0, RSTART + 6, RLENGTH - 6); line = n % 7 + 1
		outer = ";Class" n "#outer" n " file" n ".rb:" line + 1 "( \\[[^;]*:" line + 1 "\\])?"
		inner = ";Class" n "#inner" n " file" n ".rb:" line + 2 "( \\[[^;]*:" line + 2 "\\])?"
		if ($0 !~ outer "[; ]" || (/#inner/ && $0 !~ outer inner "[; ]") ||
		    (/_leaf / && $0 !~ inner ";Object#" (n % 2 ? "odd" : "even") "_leaf ")) wrong += $NF
	} END { print wrong + 0 }' out.folded) == 0"
	expect_no_flaws
}

test_waits_for_the_gvl_and_for_io_differ_on_ruby() {
	start_with_input ruby --disable-gems /tmp/app/waits.rb
	start_recording -e wall -F 199 --split state -p "$TARGET"
	await_cpu_time "$TARGET" 500
	finish_recording
	kill_target
	expect_share 99 "^[^#]*;block .2 levels. in <main> [^;]*$IN_C;Object#wait_for_input .*;IO#read;" '#wait_for_input '
	expect_share 99 '#wait_for_queue .*;Thread::Queue#pop' '#wait_for_queue '
	expect_share 99 '#wait_for_time .*;Kernel#sleep;' '#wait_for_time '
	expect_none '(#wait_for_|Thread#join).*GVL'
	expect_share 95 ';\[waiting for the GVL\];' 'sleeping.*#compute |#compute .*sleeping'
	expect "99% named" "$(counter unnamed) <= $(counter samples) / 100"
}

test_lines_of_a_long_method_and_a_deep_stack() {
	use_ruby 40
	{
		echo 'def spin = loop { 1000.times { |i| i * i } }'
		echo 'def down(n) = n.zero? ? spin : down(n - 1) + 1'
		echo 'def long(x)'
		printf 'x += %d\n' {1..400}
		echo 'down(500)'
		echo 'end'
		echo 'puts "started"; STDOUT.flush; long(0)'
	} >long.rb
	OPTIONS='--split line -F 199' record_ruby 600 long.rb
	expect_no_flaws
	expect_share 99 ';Object#long long.rb:3 [^;]*:404\];Object#down '
	expect "all frames" "$(awk -F';Object#down ' 'NF == 502 { sum += substr($NF, match($NF, /[0-9]+$/)) } END { print sum + 0 }' out.folded) >= 0.99 * $(count '')"
}

# The copy of the library says that it is another version, and has no symbols but its exports.
use_ruby_posing_as() {
	use_ruby 40
	local library
	library=$(readlink -f "$RUNTIMES"/ruby/lib/libruby.so)
	strip -o libruby.so "$library"
	# This part of the file is at its own address.
	printf '%s\0' "$1" | dd of=libruby.so bs=1 conv=notrunc status=none \
		seek=$((0x$(nm -D "$library" | awk '$3 == "ruby_version" { print $1 }')))
	mount --bind libruby.so "$library"
}

test_unknown_version_is_refused_with_a_hint() {
	use_ruby_posing_as 9.9.0
	DOCTOR=1 record_ruby 200 /tmp/app/shop.rb thread 100
	expect_none 'Shop|Enumerable'
	expect "unnamed" "$(counter unnamed) >= 0.9 * $(counter samples)"
	expect_said 'hint: .*jitprof reads .*Ruby 3.1 to .*, and this is 9.9.0.*--yjit-perf'
	expect_in report '^hint .*this is 9.9.0'
	record_ruby 200 --yjit-perf /tmp/app/shop.rb plain 100
	expect_share 95 ";\[missing frames\];price$AT" ';price '
}

test_unknown_layout_is_refused_with_a_hint() {
	use_ruby_posing_as 3.1.0
	record_ruby 200 /tmp/app/shop.rb plain 100
	expect_none 'Shop|Enumerable'
	expect_said 'hint: .*lays out its objects in an unknown way'
}
