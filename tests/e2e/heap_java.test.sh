# shellcheck shell=bash
# shellcheck disable=SC2016 # $0 and $@ are for the shells that the tests start.
# shellcheck disable=SC2034 # finish_recording uses RECORDER.
# -e heap on HotSpot. With ALL_VERSIONS, as in tools/matrix, the tests take every collector and more rounds.

collectors() {
	local name
	echo G1
	for name in ${ALL_VERSIONS:+Serial Parallel Z Shenandoah}; do
		if java -XX:+UnlockExperimentalVMOptions "-XX:+Use${name}GC" -version &>/dev/null; then
			echo "$name"
		fi
	done
}

# start_leak MODE [OPTION...]: sets TARGET. LAUNCHER may name a function that runs the command.
start_leak() {
	[[ -e Leak.class ]] || compile_java Leak
	: >said
	${LAUNCHER-} java -Xmx256m -XX:+UnlockExperimentalVMOptions "${@:2}" Leak "$1" >>said 2>&1 &
	TARGET=$!
	await grep -q started said
}

lines_with() {
	grep -c "$1" "$2" || true
}

has_made_rounds() {
	(($(lines_with round said) >= $1))
}

await_rounds() {
	await has_made_rounds $(($(lines_with round said) + $1))
}

has_agent() {
	grep -qx jitprof /proc/"$TARGET"/task/*/comm
}

has_no_agent() {
	! has_agent
}

# The high rate gives the shares their margin.
start_following() {
	jitprof -e heap -F 9999 -p "$TARGET" -o out.pb.gz "$@" 2>messages &
	RECORDER=$!
	await has_agent
}

view() {
	jitprof report out.pb.gz "$@" 2>/dev/null
}

has_no_file_of_ours() {
	[[ -z $(find "/proc/$TARGET/root/tmp/" -maxdepth 1 \( -name '.jitprof*' -o -name '.attach_pid*' \)) ]]
}

expect_unharmed() {
	await has_no_agent
	await has_no_file_of_ours
	await_rounds 1
	expect_not_in said 'Full thread dump|Exception|WARNING in native'
}

has_logged() {
	(($(lines_with "$2" gc.log) >= $1))
}

# expect_life CLASS SECONDS: the range of the median life has that in it, and not the other class's.
expect_life() {
	local range
	range=$(grep -m1 -F "Leak\$$1 in" lives | awk '{
		for (i = 1; i <= NF && $i !~ /%$/; i++);
		if ($(i + 1) == "under") print 0, $(i + 2) / ($(i + 3) == "ms" ? 1000 : 1)
		else print $(i + 1) / ($(i + 2) == "ms" ? 1000 : 1), $(i + 4) / ($(i + 5) == "ms" ? 1000 : 1) }')
	expect "$1 to live $2 s" "${range% *} <= $2 * 1.2 && ${range#* } >= $2 * 0.9"
}

# Slow machines make few collections, so the ranges are wide there, but they are never wrong.
test_the_leak_leads_and_its_field_is_named_on_jdk_from_11() {
	local collector
	for collector in $(collectors); do
		echo "$collector"
		start_leak leak "-XX:+Use${collector}GC" -Xmn16m -Xcheck:jni
		start_following --retainers
		await_rounds "$([[ -n ${ALL_VERSIONS-} ]] && echo 85 || echo 25)"
		finish_recording
		expect_unharmed
		kill_target
		expect_said '100.0% whole, 100.0% named, 0 lost'
		expect_said 'retainers will pause the target'
		expect_said 'retainers paused it for [0-9]+ ms'
		view -f lifetimes >lives
		grep -m1 -F ' in Leak.' lives >first
		expect_in first 'Leak\$Order in Leak.keep \[Leak.java:[0-9]+\]'
		expect_life OneSecond 1
		if [[ -n ${ALL_VERSIONS-} ]] && grep -qE '[1-9][0-9.]*%.*FiveSeconds' lives; then
			expect_life FiveSeconds 5
		fi
		view -f retainers | tr -s ' \n' ' ' >paths
		expect_in paths 'static field .* Leak.REGISTRY > Leak\$Registry.orders > java.util.LinkedList.(first|last) '
		expect_in paths 'LinkedList\$Node.item = Leak\$Order in Leak.keep'
		expect_not_in paths 'referent'
		view -o out.folded
		expect_share 30 '^java;Leak.main[^;]*;Leak.leak[^;]*;Leak.keep[^;]*;Leak\$Order$'
		expect "no garbage alive" "$(count Garbage) <= $(count '') / 50"
	done
}

test_shares_are_true_on_jdk_from_17() {
	local collector
	for collector in $(collectors); do
		echo "$collector"
		start_leak mix "-XX:+Use${collector}GC"
		start_following
		await_rounds "$([[ -n ${ALL_VERSIONS-} ]] && echo 30 || echo 6)"
		finish_recording
		kill_target
		view --value alloc_space -o out.folded
		expect_near "half in large arrays" "$(count 'Leak.mix[^;]*;byte\[\]$')" "$(count '') / 2" 10
		expect_near "a quarter in middling ones" "$(count 'Leak.mix[^;]*;long\[\]$')" "$(count '') / 4" 20
		expect_near "a quarter in small objects" "$(count 'Leak.waste[^;]*;Leak\$\$Lambda.get[^;]*;[^;]*;Leak\$Garbage$')" "$(count '') / 4" 20
	done
}

# Over 60 MB have been promoted. The ring turns fast, so part of it is too new to be judged.
expect_only_the_ring_alive() {
	view -o out.folded -o text.txt
	expect_in text.txt '^Alive: about'
	expect "no more than the ring to be alive" "$(count 'Leak\$Garbage') <= 12800000 * 1.5"
}

test_old_garbage_is_not_called_alive() {
	use_jdk 17
	local promoting=(-Xms1g -Xmx1g -Xmn8m -XX:MaxTenuringThreshold=1 -Xlog:gc:gc.log)
	start_leak promoted -XX:+UseG1GC "${promoting[@]}"
	start_following
	await_rounds 6
	finish_recording
	expect_only_the_ring_alive
	expect_said 'asked for [0-9]+ collections? of the whole heap'
	expect_not_in gc.log 'Pause Full'
	jcmd "$TARGET" VM.flags -all >flags
	expect_in flags 'ExplicitGCInvokesConcurrent += false'
	expect_in flags 'MaxHeapFreeRatio += 70'
	kill_target

	start_leak promoted -XX:+UseSerialGC -XX:+DisableExplicitGC "${promoting[@]}"
	start_following
	await_rounds 3
	finish_recording
	view >text
	expect_not_in gc.log 'Pause Full'
	expect_in text '[Nn]othing can be told'
	expect_said 'hint: .*--retainers'

	# The JVM's own full collections count too.
	kill_target
	start_leak promoted -XX:+UseSerialGC -XX:+DisableExplicitGC "${promoting[@]}" -Xms48m -Xmx48m
	start_following
	await has_logged $(($(lines_with 'Pause Full' gc.log) + 3)) 'Pause Full'
	finish_recording
	expect_only_the_ring_alive
}

test_without_a_collection_nothing_can_be_told() {
	use_jdk 17
	start_leak idle -XX:+UseSerialGC -Xmx2g -Xmn1500m -Xlog:gc:gc.log
	start_following
	await_rounds 3
	finish_recording
	view >text
	expect_in text '[Nn]othing can be told'
	expect_not_in gc.log Pause
}

test_a_command_that_ends_by_itself_has_retainers() {
	use_jdk 25
	compile_java Leak
	jitprof -e heap -F 9999 --retainers -f retainers -o paths -- java Leak ends >said 2>messages &
	await pgrep -x java >pid
	TARGET=$(<pid)
	await has_agent
	touch go
	wait $! || fail "jitprof exited with $?"
	expect_in paths 'Leak\$Registry.orders'
}

expect_refused() {
	expect_refusal 1 "cannot follow the heap of pid $TARGET: $1" jitprof -e heap -p "$TARGET" -d 30
}

# A young JVM may yet become ready, so jitprof would wait for it.
start_settled() {
	start_leak idle "$@"
	await_rounds 1
}

test_a_jvm_that_refuses_is_unharmed() {
	use_jdk 17
	start_settled -XX:+DisableAttachMechanism
	expect_refused 'it runs with -XX:\+DisableAttachMechanism'
	expect_unharmed
	kill_target

	start_settled -XX:-EnableDynamicAgentLoading
	expect_refused 'it runs with -XX:-EnableDynamicAgentLoading'
	kill_target

	start_settled -Xrs
	await rm "/tmp/.java_pid$TARGET"
	expect_refused 'it has no attach socket'
	expect_unharmed
	kill_target

	start_settled
	echo 'MemAvailable: 20000 kB' >meminfo
	mount --bind meminfo /proc/meminfo
	! jitprof -e heap --retainers -p "$TARGET" -d 30 2>messages || fail "expected a refusal"
	expect_said 'needs more memory than'
	umount /proc/meminfo
	kill -STOP "$TARGET"
	await grep -q 'State:.T' "/proc/$TARGET/status"
	expect_refused 'it is stopped'
	kill -CONT "$TARGET"
	touch "/tmp/.java_pid$TARGET"
	expect_refused 'its /tmp/.java_pid[0-9]+ is not a socket that it listens on'
	expect_unharmed
}

test_it_is_only_for_named_targets() {
	expect_refusal 2 'not for -a' jitprof -e heap -a
	expect_refusal 2 'the agent does not use it' jitprof agent -e heap -p 1 --dir profiles
	expect_refusal 2 'add -e heap' jitprof --retainers -p 1
	expect_refusal 2 'lifetimes .* add -e heap;' jitprof -f lifetimes -- touch ran
	expect_refusal 2 'retainers .* add -e heap --retainers;' jitprof -f retainers -- touch ran
	expect_refusal 2 'retainers .* add --retainers;' jitprof -e heap -f retainers -- touch ran
	[[ ! -e ran ]] || fail "the command ran"
}

# Its /tmp is its own and noexec, and its user is one of a user namespace.
in_container() {
	exec unshare --pid --fork --kill-child --mount-proc sh -c '
		mount -t tmpfs -o noexec private /tmp && mount -t tmpfs private /var/tmp && cp ./*.class /tmp && cd /tmp &&
		exec setpriv --reuid "$0" --regid "$0" --clear-groups unshare --map-user 7 --map-group 7 --net "$@"' "$NOBODY" "$@"
}

test_a_container_with_another_user() {
	use_jdk 17
	LAUNCHER=in_container start_leak leak -Xmn8m
	TARGET=$(pgrep -P "$TARGET")
	start_following --retainers
	# The agent starts at a low rate, and a few rounds could pass with no order among the samples.
	await_rounds 10
	finish_recording
	expect_unharmed
	expect "nothing in /var/tmp" "$(find "/proc/$TARGET/root/var/tmp/" -type f | wc -l) == 0"
	view -f retainers >paths
	expect_in paths 'Leak\$Registry.orders'
	view --split thread -o out.folded
	expect_some "main.*Leak.keep" 1
}

# Prints the JVM's threads, descriptors, mappings of the agent, and resident KiB.
footprint() {
	echo "$(find /proc/"$TARGET"/task -mindepth 1 -maxdepth 1 | wc -l) $(find /proc/"$TARGET"/fd -type l -lname 'socket:*' | wc -l)" \
		"$(lines_with '/\.jitprof-' /proc/"$TARGET"/maps) $(awk '/VmRSS/ { print $2 }' /proc/"$TARGET"/status)"
}

has_loader() {
	pgrep -x -r R,S,D jitprof-attach >/dev/null
}

has_no_loader() {
	! has_loader
}

has_begun_to_attach() {
	has_loader || has_agent
}

# Every other one is killed as early as can be seen.
attach_and_kill() {
	local round
	for ((round = 0; round < $1; round++)); do
		jitprof -e heap -p "$TARGET" -o out.pb.gz 2>messages &
		await has_begun_to_attach
		((round % 2)) || { await has_agent && await_rounds 1; }
		kill -KILL $!
		wait $! 2>/dev/null || true
		await has_no_loader
		await has_no_file_of_ours
		await has_no_agent
	done
}

test_killing_jitprof_leaves_nothing_on_jdk_from_11() {
	local before after rounds=${ALL_VERSIONS:+100}
	start_leak mix -Xms256m -XX:+AlwaysPreTouch -XX:+UseG1GC -XX:-UseDynamicNumberOfCompilerThreads -XX:-UseDynamicNumberOfGCThreads
	attach_and_kill $((${rounds:-10} / 10))
	read -ra before < <(footprint)
	attach_and_kill "${rounds:-2}"
	await_rounds 1
	expect_unharmed
	read -ra after < <(footprint)
	expect "the same threads" "${after[0]} <= ${before[0]} + 1"
	expect "the same sockets" "${after[1]} == ${before[1]}"
	expect "one copy of the agent" "${after[2]} == ${before[2]}"
	[[ -z $rounds ]] || expect "no growth" "${after[3]} <= ${before[3]} + 4096"
}
