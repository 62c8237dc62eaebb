# shellcheck shell=bash
# What the agent's tests share with tools/soak. The server's files are in ./server.

export no_proxy='*'
unset JITPROF_TOKEN JITPROF_BASIC_AUTH "${!OTEL_@}"
STAND_IN=pyroscope PUSH=--push

# start_server [CERTIFICATE KEY]: sets SERVER and URL.
# shellcheck disable=SC2120 # Only some suites give arguments.
start_server() {
	rm -f server.out
	node "$ROOT/tests/e2e/$STAND_IN.js" server "$@" >server.out &
	SERVER=$!
	await grep -q listening server.out
	URL=http${1:+s}://127.0.0.1:$(<server/port)
}

stop_server() {
	kill -TERM "$SERVER"
	wait "$SERVER"
}

# Saves into ./profiles and pushes too. What it says is added to the file "messages".
start_agent() {
	jitprof agent --dir profiles "$PUSH" "$URL" "$@" 2>>messages &
	AGENT=$!
	await is_sampling "$AGENT"
}

stop_agent() {
	kill -TERM "$AGENT"
	wait "$AGENT" || fail "the agent exited with $?"
}

# Merges profiles into out.folded and out.json.
merge() {
	jitprof report -o out.folded --stats out.json "$@" 2>merge.messages || fail "$(<merge.messages)"
}

stored_samples() {
	find server/stored -type f -exec cat {} + | awk '{ sum += $NF } END { print sum + 0 }'
}

expect_all_stored() {
	merge profiles
	expect "every saved sample on the server, once" "$(stored_samples) == $(counter samples) && $(counter samples) > 0"
}

# field PID FILE NAME: a number from /proc/PID/status or /proc/PID/io.
field() {
	awk -v name="$3:" '$1 == name { print $2 }' "/proc/$1/$2"
}

# After fake_jit's flood, in out.folded.
expect_right_generations() {
	local generation
	for generation in 0 1 2 3; do
		expect_some "call_gen_$generation;gen_$generation\$" 5
		expect_none "call_gen_$generation;gen_[^$generation]"
	done
	expect_share 99 ';gen_[0-3]$' 'call_gen_[0-3];(gen_|\[)[^;]*$'
}

QUICKLY=(-F 499 --interval 0.1)

# start_jit NAME: it has samples in every interval, at a fraction of a core, for as long as a test may last. Sets JIT.
start_jit() {
	local words
	read -ra words <<<"$(printf 'run 0 10 sleep 20 %.0s' {1..10000})"
	rm -f "$1.started"
	fake_jit rename "$1" compile 0 "code_of_$1" touch "$1.started" "${words[@]}" &
	JIT=$!
	await test -e "$1.started"
}

# shellcheck disable=SC2120 # Only some suites give arguments.
start_with_server() {
	start_server
	start_jit app
	start_agent -p "$JIT" "${QUICKLY[@]}" "$@"
}

# shellcheck disable=SC2120 # Only some suites give arguments.
start_without_server() {
	start_server
	stop_server
	start_jit app
	start_agent -p "$JIT" "${QUICKLY[@]}" "$@"
	await grep -q 'cannot push.*connect' messages
}

files_in() {
	[[ ! -d $1 ]] || find "$1" -maxdepth 1 \( -name 'jitprof-*.pb.gz' -o -name '*.request' \) | sort
}

has_files() {
	(($(files_in "$1" | wc -l) >= $2))
}

await_intervals() {
	await has_files profiles $(($(files_in profiles | wc -l) + $1))
}

requests() {
	PATTERN=$1 awk '$0 ~ ENVIRON["PATTERN"] { n++ } END { print n + 0 }' server/requests
}

has_requests() {
	(($(requests "$1") >= $2))
}

# await_requests PATTERN [COUNT]: that many more.
await_requests() {
	await has_requests "$1" $(($(requests "$1") + ${2:-1}))
}

set_mode() {
	echo "$*" >server/mode.new
	mv server/mode.new server/mode
}

is_spool_empty() {
	! has_files profiles/.spool 1
}

# The agent has only a few seconds once it is told to stop, which a busy machine may not give it.
finish_pushing() {
	kill -STOP "$JIT"
	await_intervals 2
	await is_spool_empty
	stop_agent
}

# The server takes everything from the next agent.
kill_and_replace_agent() {
	kill -KILL "$AGENT"
	wait "$AGENT" 2>/dev/null || true
	# It may have spooled an interval and not saved it.
	find profiles/.spool -name '*.request' -newer "$(files_in profiles | tail -n 1)" -delete
	set_mode ''
	start_agent -p "$JIT" "${QUICKLY[@]}"
}
