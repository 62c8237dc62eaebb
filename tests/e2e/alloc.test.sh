# shellcheck shell=bash
# shellcheck disable=SC2016 # Java's class names have dollars in them.
# -e alloc on HotSpot and Node.

# Records what a workload allocates, and compares that with its own count.
record_allocations() {
	start_with_input "$@"
	start_recording -e alloc -p "$TARGET" -o out.pb.gz
	echo >&3
	await grep -q allocated said
	finish_recording
	kill_target
	expect_near "the runtime's own count" "$(count '')" "$(sed -n 's/allocated //p' said)" 10
}

# java_allocations COLLECTOR
java_allocations() {
	compile_java Allocate
	record_allocations java "-XX:+Use${1}GC" -Xmx128m Allocate 4000
	expect_near "3:1" "$(count ';Allocate.main;Allocate.arrays;long\[\]$') / $(count ';Allocate.main;Allocate.points;Allocate[$]Point$')" 3 15
	expect_share 99 '^java;[^[].*;Allocate.main;Allocate.huge;java.lang.String\[\]\[\]$' Allocate.huge
	expect "no buffer that a brief thread left empty" "$(count Allocate.brief) <= 500 * 1024"
	expect_share 99 ';Allocate.main;Allocate[.][a-z]+;[^;]*$'
	jitprof report out.pb.gz >view 2>messages
	expect_in view '^Allocated: about [45][.][0-9] GiB in [345][0-9]{7} objects'
	gzip -dc out.pb.gz >raw
	expect_in raw alloc_space
	expect_in raw alloc_objects
}

test_java_allocations_on_jdk() {
	java_allocations G1
}

test_java_allocations_under_the_serial_collector() {
	use_jdk 21
	java_allocations Serial
}

test_java_allocations_under_zgc() {
	use_jdk 25
	java_allocations Z
}

# expect_points PATTERN AMONG PERCENT: the share of the bytes is within 5 points.
expect_points() {
	local share
	share="100 * $(count "$1") / $(count "$2")"
	expect "$3% in $1" "$share >= $3 - 5 && $share <= $3 + 5"
}

# expect_made_only_by CLASS FUNCTION: the other stacks of the class say that they are in doubt.
expect_made_only_by() {
	expect_share 100 ";($2|\[inlined\]|\[jit\]|\[unknown site\]);$1\$" ";$1\$"
}

# java_rhythms COLLECTOR
java_rhythms() {
	record_allocations java -XX:+UnlockExperimentalVMOptions "-XX:+Use${1}GC" -Xmx256m \
		Rhythms 500 steady sizes same arrays
	expect_points 'Rhythms[$]Small$' 'Rhythms[$](Small|Big)$' 26.7
	expect_points ';long\[\]$' '' 12.5
	expect_points ';byte\[\]$' '' 12.5
	expect_points 'floats64k;float\[\]$' '' 12.5
	expect_points 'floats1k;float\[\]$' '' 12.5
	expect_points ';int\[\]$' '' 6.25
	expect_points ';char\[\]$' '' 18.75
	expect_made_only_by 'Rhythms[$]Small' Rhythms.small
	expect_made_only_by 'Rhythms[$]Big' Rhythms.big
	expect_made_only_by 'long\[\]' Rhythms.longs256k
}

test_sizes_and_rhythms_on_jdk() {
	local collector
	compile_java Rhythms
	for collector in G1 ${ALL_VERSIONS:+Serial Parallel Shenandoah Z}; do
		java -XX:+UnlockExperimentalVMOptions "-XX:+Use${collector}GC" -version 2>/dev/null || continue
		echo "$collector"
		java_rhythms "$collector"
	done
}

# node_rhythms [OPTION...]
node_rhythms() {
	local class
	record_allocations node "$@" /tmp/app/rhythms.js 400 steady folded sizes sizes sizes sizes sizes sizes
	expect_points ';Small$' ';(Small|Big)$' 26.7
	expect_points ';Left$' ';(Left|Right)$' 50
	expect_points ';Often$' ';(Often|array)$' 50
	for class in Small Big Left Right Often; do
		expect_made_only_by $class "(make)?$class [^;]*"
	done
}

test_sizes_and_rhythms_on_node() {
	node_rhythms
}

test_sizes_and_rhythms_under_maglev() {
	use_node 26
	node_rhythms --no-turbofan
}

test_allocations_on_node() {
	# The top level would otherwise be optimised in the end, with both sites inlined.
	record_allocations node --no-use-osr /tmp/app/allocate.js 2400
	expect_near "3:1" "$(count ';often /tmp/app/allocate.js:12;') / $(count ';seldom /tmp/app/allocate.js:13;')" 3 15
	expect_share 97 '^[^;]*;_start;.*;(often|seldom) .*;Point$'
	record_allocations node /tmp/app/allocate.js 300 kinds
	for site in strings:string arrays:array closures:closure dates:Date survivors:Object huge:array; do
		expect_share 90 ";${site#*:}\$" ";${site%:*} /tmp"
	done
}

test_allocations_of_a_command_and_its_workers() {
	use_runtime node24
	printf '\n\n' >input
	record -e alloc -- sh -c 'node -e "new worker_threads.Worker(process.argv[1], { argv: [1000] })" /tmp/app/allocate.js' <input >said
	expect_near "the runtime's own count" "$(count ';(often|seldom) .*;Point$')" "$(sed -n 's/allocated //p' said)" 10
}

test_the_rate_is_bounded_and_the_weights_corrected() {
	use_runtime node24
	start_with_input node /tmp/app/allocate.js 8000
	start_recording -e alloc -F 300 -p "$TARGET"
	echo >&3
	await grep -q allocated said
	finish_recording
	expect "at most 300 a second" "$(counter samples) < 100 + 1.2 * 300 * $(counter duration_ns) / 1e9"
	expect_near "the runtime's own count" "$(count '')" "$(sed -n 's/allocated //p' said)" 20
}

test_probes_that_slow_a_thread_are_paused_and_the_bytes_still_counted() {
	compile_java Rhythms
	record_allocations java -XX:-UseTLAB -Xmx256m -Dlinger=1500 Rhythms 1000 steady
	expect_said 'hint: .* allocated while the probes were paused'
	expect_points 'Rhythms.small;Rhythms[$]Small$' 'Rhythms[$](Small|Big)$' 26.7
}

test_what_cannot_be_probed_is_refused() {
	sleep 1000 &
	local sleeper=$! node
	mkdir -p stripped/{bin,lib}
	use_runtime node24
	cp "$RUNTIMES/node24/bin/node" stripped/bin
	strip -o "stripped/lib/$(basename "$RUNTIMES"/node24/lib/libnode.so.*)" "$RUNTIMES"/node24/lib/libnode.so.*
	start_with_input env LD_LIBRARY_PATH="$RUNTIMES/node24/lib" stripped/bin/node /tmp/app/allocate.js 1
	node=$TARGET
	expect_refusal 1 'libnode.so.* is stripped' jitprof -e alloc -p "$node"
	expect_refusal 1 'neither HotSpot nor Node' jitprof -e alloc --no-env -- native chain 2100
	expect_refusal 1 "pid $sleeper: it runs neither HotSpot nor Node" jitprof -e alloc -p "$sleeper"
	expect_refusal 1 'needs CAP_SYS_ADMIN' setpriv --bounding-set -sys_admin jitprof -e alloc -p "$node"
	expect_refusal 1 'HotSpot' jitprof agent -e alloc --no-env --interval 0.2 --dir profiles -- native chain 600
	[[ ! -e jitprof.pb.gz && -z $(ls profiles) ]] || fail "a profile was saved"
}
