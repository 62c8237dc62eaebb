# shellcheck shell=bash
# The cases of tools/bench that have no counterpart in perf. Each prints a row for every round.

readonly AGENT_START=31 AGENT_SECONDS=30

cpu_milliseconds() {
	awk '{ sum += $1 } END { printf "%.0f", sum / 1e6 }' /proc/"$1"/task/*/schedstat
}

# measure_agent NAME OPTION...: its first three intervals fill its caches, and do not count.
measure_agent() {
	local agent before
	./jitprof agent --dir profiles "${@:2}" 2>messages &
	agent=$!
	sleep "$AGENT_START"
	before=$(cpu_milliseconds "$agent")
	sleep "$AGENT_SECONDS"
	awk -v name="$1" -v used=$(($(cpu_milliseconds "$agent") - before)) -v seconds="$AGENT_SECONDS" \
		'$1 == "VmHWM:" { printf "| The agent on %s | %.2f%% of a core, %.0f MB |\n", name, used / seconds / 10, $2 * 1024 / 1e6 }' \
		"/proc/$agent/status"
	kill "$agent"
	wait "$agent"
}

agent_on_program() {
	start_program "$1"
	measure_agent "$1" -p "$TARGET"
	stop_program
}

case_agent-tsc() {
	agent_on_program tsc
}

case_agent-javac() {
	agent_on_program javac
}

case_agent-idle() {
	local pids=()
	while ((${#pids[@]} < 100)); do
		"$NODE" -e 'setInterval(() => Array.from({ length: 2000 }, (_, i) => JSON.stringify({ i })), 1000)' &
		pids+=($!)
	done
	sleep 10
	measure_agent '100 mostly idle Nodes' -p "$(IFS=, && echo "${pids[*]}")"
	kill "${pids[@]}"
}

case_node-deep() {
	local slowdown
	slowdown=$(./jitprof -o out.folded -- "$NODE" --no-turbo-inlining --no-maglev-inlining depths.js 900 100 2>messages)
	awk -v slowdown="$slowdown" '/;wl_deep / { deep += $NF } /;wl_shallow / { shallow += $NF }
		END { printf "| 900 Node frames at 999 Hz | %s%% slower; %.1f%% of an even split |\n", slowdown, 100 * deep / (deep + shallow) }' out.folded
}

case_sleepers() {
	./waits 2000 >/dev/null &
	sleep 1
	/usr/bin/time -o usage -f '%U %S' ./jitprof -e wall -p $! -d 10 -o out.pb.gz 2>messages
	awk '{ printf "| -e wall with 2,000 sleeping threads | %.1f%% of a core |\n", ($1 + $2) * 10 }' usage
	kill $!
}

# A stack is the six digits of its number, below ten frames that all share.
million_stacks() {
	awk -v weight="$1" 'BEGIN {
		for (i = 0; i < 10; i++) root = root ";outer" i
		for (n = 0; n < 1e6; n++) {
			stack = root
			for (place = 1; place < 1e6; place *= 10) stack = stack ";f" place "_" int(n / place) % 10
			print "app" stack, 1 + n % weight
		} }' | ./jitprof report - -o "$2" 2>messages
}

case_million() {
	million_stacks 3 before.pb.gz
	million_stacks 7 after.pb.gz
	/usr/bin/time -o usage -f '| report of a million stacks | %e s |' ./jitprof report after.pb.gz >/dev/null 2>messages
	/usr/bin/time -a -o usage -f '| diff of a million stacks | %e s |' ./jitprof diff before.pb.gz after.pb.gz >/dev/null 2>messages
	cat usage
}

# The slowdown is the time that the sampler takes from the target, since throughput is too noisy.
case_py-spy() {
	local TIMEFORMAT='%3U %3S'
	start_program django
	{ time ./jitprof -v -p "$TARGET" -F 99 -d 10 -o out.pb.gz 2>messages; } 2>usage
	{ time "$PY_SPY" record --nonblocking -p "$TARGET" -r 99 -d 10 -f raw -o out.judge &>/dev/null; } 2>>usage
	stop_program
	xargs <usage | awk -v in_bpf="$(sed -n 's/.*BPF took \([0-9.]*\) .*/\1/p' messages)" '{
		printf "| Django at 99 Hz | jitprof %.3f s of CPU, py-spy --nonblocking %.3f s; BPF takes %.2f%% of its time |\n",
			$1 + $2, $3 + $4, in_bpf * 99 / 1e4 }'
}

# The workers take the requests in turn, so all of them are sampled.
case_php-fpm() {
	local pids=() event
	printf '%s\n' '[global]' 'error_log = /tmp/log' '[pool]' 'listen = /tmp/socket' 'pm = static' 'pm.max_children = 200' >fpm.conf
	rm -f socket
	nice "$RUNTIMES/php82/bin/php-fpm" -n -F -R -y fpm.conf -d zend_extension=opcache -d extension=ctype -d extension=mbstring &
	pids+=($!)
	sleep 3
	php -n requests.php /tmp/socket "$DRIVERS/twig.php" '' >/dev/null &
	pids+=($!)
	sleep 5
	for event in cpu:999 wall:19; do
		/usr/bin/time -o usage -f '%U %S %M' ./jitprof -e "${event%:*}" -F "${event#*:}" -p "${pids[0]}" -d 10 \
			--split pid -o out.pb.gz -o out.folded 2>messages
		awk -v name="-e ${event%:*} at ${event#*:} Hz" -v quality="$(grep -m 1 -o '[0-9.]*% whole, [0-9.]*% named' messages)" \
			-v workers="$(grep Twig out.folded | cut -d ';' -f 1 | sort -u | wc -l)" '{
			printf "| 200 PHP workers, %s | %.0f MB, %.2f s of CPU; %d seen in Twig; %s |\n", name, $3 * 1024 / 1e6, $1 + $2, workers, quality }' usage
	done
	kill "${pids[@]}"
	wait "${pids[@]}" || true
}
