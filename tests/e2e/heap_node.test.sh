# shellcheck shell=bash
# -e heap on Node. Each running target has a network of its own, so that port 9229 is free there.

NEWEST=26
OPENED='^Debugger listening'

# Use it as the command of a background job, whose pid is then the program's.
in_own_network() {
	exec unshare --net sh -c 'busybox ip link set lo up && exec "$@"' sh "$@" 2>>complaints
}

# start_idle SCRIPT [OPTION...]: starts TARGET, which runs the script and then waits.
start_idle() {
	: >complaints
	start_with_input in_own_network node "${@:2}" -e "$1; setInterval(() => {}, 1000); console.log('started')"
}

has_open_port() {
	grep -q ' 0A ' /proc/"$TARGET"/net/tcp{,6}
}

count_threads() {
	awk '/^Threads/ { print $2 }' /proc/"$TARGET"/status
}

# is_as_before THREADS
is_as_before() {
	! has_open_port && (($(count_threads) == $1)) && ! grep -qx jitprof-attach /proc/[0-9]*/comm
}

# The worker's connection to jitprof.
is_followed() {
	! has_open_port && grep -q ' 01 ' /proc/"$TARGET"/net/tcp && ! grep -qx jitprof-attach /proc/[0-9]*/comm
}

has_grown() {
	(($(grep -c grown said) >= $1))
}

await_growth() {
	await has_grown $(($(grep -c grown said) + $1))
}

test_leak_of_another_user_leads_and_has_its_field_on_node() {
	# The tests of -e alloc cover inlined functions. Node 18 has no Maglev.
	local options=(--no-turbo-inlining)
	[[ $(node -v) == v18.* ]] || options+=(--no-maglev)
	start_with_input in_own_network setpriv --reuid "$NOBODY" --regid "$NOBODY" --clear-groups node "${options[@]}" /tmp/app/leaks.js busy
	start_recording -e heap -F 4999 --retainers -p "$TARGET" -o heap.pb.gz
	await is_followed
	await_growth 5
	finish_recording
	expect_said '^jitprof: --retainers will pause'
	expect_said 'retainers paused it for [0-9.]+ s'
	expect_in "/proc/$TARGET/status" '^State:.R'
	! has_open_port || fail "the port is open"
	kill_target

	expect_share 30 ';makeLeak [^;]*$'
	expect "no garbage among the living" "$(count ';makeGarbage ') <= $(count '') / 20"
	jitprof report -f retainers heap.pb.gz >paths
	expect_in paths 'Registry\.sessions'
	gzip -dc heap.pb.gz >stored
	expect_not_in stored 'contents of a session|token[0-9]'

	jitprof report -f folded --value alloc_space heap.pb.gz >out.folded
	expect_share 90 ';makeGarbage [^;]*$' ';make[A-Z]'
}

test_started_command_behaves_as_it_does_alone_on_node() {
	local status=0
	cat >app.js <<-'END'
		function keep() { return new Array(1000); }
		function drop() { return new Array(1000); }
		globalThis.kept = Array.from({ length: 8000 }, keep);
		globalThis.dropped = Array.from({ length: 4000 }, drop);
		globalThis.dropped = null;
		const ports = require('fs').readFileSync('/proc/net/tcp', 'utf8').split('\n').length - 2;
		console.log(ports, process.execArgv, process.argv.slice(2));
		process.exit(7);
	END
	unshare --net jitprof -e heap -o out.folded -- sh -c 'node app.js a 2>complaints' >said 2>messages || status=$?
	expect "its own exit status" "$status == 7"
	expect_in said "^0 \[\] \[ 'a' \]$"
	[[ ! -s complaints ]] || fail "it said: $(<complaints)"
	expect_near "the bytes that it kept" "$(count ';keep ')" 64000000 45
	expect_none ';drop '
	expect_said 'Buffers and the heaps of worker threads are not followed.* [67][0-9] MiB, with [0-9]+ MiB resident'
	has_no_directory || fail "a directory is left"
}

# Without the uprobe it is refused. The script's wait says whether it ran out of time.
test_refused_command_does_not_wait_for_jitprof() {
	use_node $NEWEST
	echo 'const { wait } = Atomics; Atomics.wait = (...all) => { const end = wait(...all); console.log(end); return end; };' >spy.js
	NODE_OPTIONS="--require=$PWD/spy.js" setpriv --bounding-set -sys_admin \
		jitprof -e heap -o out.folded -- node -p '6 * 7' >said 2>messages || true
	expect_said 'a uprobe takes CAP_SYS_ADMIN'
	head -n 1 said >first
	expect_in first '^(ok|not-equal)$'
	expect_in said '^42$'
}

has_no_directory() {
	! compgen -G '/tmp/jitprof-*/heap.cjs' >/dev/null
}

test_script_stays_for_as_long_as_a_command_outlives_jitprof() {
	use_node $NEWEST
	start_with_input exec_jitprof -e heap -o out.folded -- sh -c 'echo started; read -r _; node -p "6 * 7"'
	kill_target
	echo >&3
	await grep -q 42 said
	await has_no_directory
}

test_script_stays_for_a_daemon_that_the_command_leaves() {
	use_node $NEWEST
	mkfifo go
	jitprof -e heap -o out.folded -- sh -c '{ read -r _ <go; node -p "6 * 7"; } >said 2>&1 &' 2>messages || true
	echo >go
	await grep -qE '^42$|Cannot find' said
	expect_in said '^42$'
	await has_no_directory
}

exec_jitprof() {
	exec jitprof "$@" 2>messages
}

# jitprof leaves a younger Node alone.
is_a_second_old() {
	awk 'NR == 1 { now = $1 } NR == 2 { exit now < $22 / 100 + 1.1 }' /proc/uptime /proc/"$1"/stat
}

test_no_signal_goes_to_a_node_that_it_could_harm() {
	local reason
	local -A targets
	use_node $NEWEST
	start_idle 'process.on("SIGUSR1", () => console.error("signalled"))'
	targets['own handler']=$TARGET
	start_idle 'const ignore = () => {}; process.on("SIGUSR1", ignore).off("SIGUSR1", ignore)'
	targets['would not open']=$TARGET
	start_idle '' --disable-sigusr1
	targets[disable-sigusr1]=$TARGET
	start_idle '' --inspect-port=0.0.0.0:9229
	targets['other hosts']=$TARGET
	start_idle '' --inspect-publish-uid=stderr
	targets[hides]=$TARGET
	start_idle 'process.execPath = "sleep"; require("cluster").setupPrimary({ exec: "600", execArgv: [] }); require("cluster").fork()'
	targets[primary]=$TARGET
	start_idle 'setImmediate(() => require("fs").readSync(0, Buffer.alloc(1)))'
	targets[readSync]=$TARGET
	await is_a_second_old "$TARGET"
	for reason in "${!targets[@]}"; do
		jitprof -e heap -d 0.1 -o out.folded -p "${targets[$reason]}" 2>messages || true
		expect_said "pid ${targets[$reason]}: .*$reason"
		kill -0 "${targets[$reason]}"
	done
	[[ ! -s complaints ]] || fail "a signal came: $(<complaints)"
}

test_open_port_stays_open_and_is_not_taken_for_another_node() {
	local owner
	use_node $NEWEST
	start_with_input in_own_network node --inspect --no-turbo-inlining --no-maglev /tmp/app/leaks.js
	owner=$TARGET
	nsenter --net --target "$owner" node -e 'setInterval(() => {}, 1000)' 2>>complaints &
	await is_a_second_old $!
	expect_refusal 1 'another process has the port' jitprof -e heap -d 30 -o out.folded -p $!
	expect_not_in complaints 'attached|failed'

	# A snapshot would need more than the 100 MiB that seem to be left.
	echo 'MemAvailable: 102400 kB' >meminfo
	mount --bind meminfo /proc/meminfo
	start_recording -e heap --retainers -p "$owner"
	await grep -q attached complaints
	await_growth 3
	finish_recording
	expect_said 'retainers are missing: .* has 100 MiB left'
	expect_some ';makeLeak '
	has_open_port || fail "the port was closed"
}

has_unread_wake_up() {
	grep -qE '^eventfd-count: +[1-9]' /proc/"$TARGET"/fdinfo/* && grep -qx jitprof-attach /proc/[0-9]*/comm
}

# The signal has gone out when jitprof dies, and the port opens only afterwards.
test_port_is_closed_after_sigkill_at_the_worst_moment_on_node() {
	local threads
	: >complaints
	start_with_input in_own_network node -e 'setInterval(() => {}, 1000); console.log("started"); require("child_process").execSync("read -r _", { stdio: "inherit" })'
	threads=$(count_threads)
	jitprof -e heap -o out.folded -p "$TARGET" 2>messages &
	await has_unread_wake_up
	kill -KILL $!
	wait $! || true
	expect_not_in complaints "$OPENED"
	echo >&3
	await grep -q attached complaints
	await is_as_before "$threads"

	jitprof -e heap -o out.folded -p "$TARGET" 2>messages &
	await is_followed
	kill -KILL $!
	await is_as_before "$threads"
}

test_other_heap_profiler_is_left_alone() {
	use_node $NEWEST
	jitprof -e heap -o out.folded -- node --heap-prof --heap-prof-name=own.json -e 'new Array(1e6)' 2>messages || true
	expect_said 'another heap profiler is at work'
	expect_in own.json '"samples"'
}
