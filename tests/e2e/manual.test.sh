# shellcheck shell=bash
# The manual: its commands work and find what it says, its links hold, and its lists are complete.

# A page's recording lasts until has_enough says so, and not for the time that the page gives.
# It samples CPU time faster than the page does, so that this comes soon.
sudo() (
	local words=" $* "
	[[ $1 == jitprof && $words =~ \ -d\ [0-9]+ ]] || exec "$@"
	words=${words/"${BASH_REMATCH[0]}"/}
	[[ $words =~ \ -[eF]\ |\ --\  ]] || words+=' -F 999'
	$words &
	local recorder=$!
	await is_sampling "$recorder"
	await_enough "$(await_program)"
	kill -TERM "$recorder"
	wait "$recorder"
)

await_program() {
	await pgrep -n -x 'node|MainThread|java'
}

# A test replaces these where its program needs something else.
await_start() {
	await_cpu_time "$1" 200
}

await_enough() {
	await_cpu_time "$1" 500
}

adapt() {
	echo "$1"
}

# Runs each line that starts with "$ " in a page. What they print goes to the file "messages".
follow() {
	local commands command
	PAGE=$ROOT/docs/$1.md
	cp "$ROOT"/tools/examples/* .
	mapfile -t commands < <(sed -n 's/^\$ //p' "$PAGE")
	for command in "${commands[@]}"; do
		command=$(adapt "$command")
		echo "$ $command" >>messages
		eval "$command" &>>messages || fail "this failed: $command"
		[[ $command != *'&' ]] || await_start "$(await_program)"
		[[ $command != 'kill $!' ]] || wait $! || true
	done
}

# The page shows it, and the commands have printed it.
expect_shown() {
	expect_in "$PAGE" "$1"
	grep -qE -e "$1" messages || fail "expected the commands to print $1"
}

# A row whose first share is a third or more.
readonly LEADS='^ +([4-9][0-9]|3[3-9]|100)\.[0-9]% .*  '

test_getting_started_ends_in_a_flame_graph() {
	use_node 24
	follow getting-started
	expect_shown '^sampler +ok'
	expect_shown "${LEADS}editDistance /tmp/.*/search.js:8$"
	expect_in profile.html '^<!DOCTYPE html>'
	expect_in startup.html '^<!DOCTYPE html>'
}

test_high_cpu_finds_the_function_its_caller_and_its_line() {
	use_node 24
	follow tasks/high-cpu
	expect_shown "${LEADS}editDistance /tmp/.*/search.js:8$"
	expect_shown '^ +[0-9.]+%  rank /tmp/.*/search.js:25$'
	expect_shown 'editDistance .* \[search.js:14\]$'
	expect_shown '% +v8 (turbofan|maglev)$'
}

has_logged() {
	(($(wc -l <slow.log) >= $1))
}

# shellcheck disable=SC2317 # follow calls these.
test_latency_spike_is_found_by_its_times() {
	use_node 24
	await_start() { await_cpu_time "$1" 20; }
	await_enough() {
		await has_logged $(($(wc -l <slow.log) + 2))
		tail -n 1 slow.log >stall
	}
	adapt() {
		local from='' to=''
		[[ ! -s stall ]] || read -r _ _ _ from _ to <stall
		sed -E "s/--since [0-9.]+ --until [0-9.]+/--since $from --until $to/" <<<"$1"
	}
	follow tasks/latency-spike
	expect_shown '^jitprof: the span is '
	expect_shown '% +([7-9][0-9]|100)\.[0-9]%  saveSnapshot '
}

count_waits() {
	cat /proc/"$1"/task/*/status | awk '/^Name/ { is_teller = /teller/ } is_teller && /^voluntary/ { sum += $2 } END { print sum + 0 }'
}

has_waited() {
	(($(count_waits "$1") >= $2))
}

# shellcheck disable=SC2317 # follow calls these.
test_waiting_finds_the_lock_and_what_its_holder_does() {
	use_jdk 17
	await_start() { await has_waited "$1" 20; }
	await_enough() { await has_waited "$1" $(($(count_waits "$1") + 500)); }
	follow tasks/waiting
	expect_shown "${LEADS}Bank.Ledger.post$"
	expect_shown '%  \[waiting for Bank.Ledger\]$'
	expect_shown '^ +[0-9.]+%  Bank.Ledger.notifyAuditor$'
}

test_allocations_finds_the_function_and_the_class() {
	use_node 24
	follow tasks/allocations
	expect_shown "${LEADS}editDistance "
	expect_shown "${LEADS}array$"
}

count_sleeps() {
	cat /proc/"$1"/task/*/status | awk '/^Name/ { is_main = $2 == "java" } is_main && /^voluntary/ { sum += $2 } END { print sum + 0 }'
}

has_slept() {
	(($(count_sleeps "$1") >= $2))
}

# shellcheck disable=SC2317 # follow calls these.
test_leak_finds_the_site_and_the_field() {
	use_jdk 17
	await_start() { await has_slept "$1" 100; }
	await_enough() {
		await grep -qx jitprof /proc/"$1"/task/*/comm
		await has_slept "$1" $(($(count_sleeps "$1") + 1500))
	}
	follow tasks/leak
	expect_shown "${LEADS}Sessions.Session.<init>$"
	expect_shown 'long\[\] in Sessions.Session.<init> \[Sessions.java:7\]$'
	expect_shown 'Sessions\.ACTIVE$'
}

test_comparing_releases_finds_the_new_function() {
	use_node 24
	follow tasks/comparing-releases
	expect_shown '\+[0-9.]+% +0\.0% +[0-9.]+%  stripAccents '
	expect_in changes.html '^<!DOCTYPE html>'
}

test_containers_are_seen_from_the_host() {
	use_node 24
	follow tasks/containers
	expect_shown '\(2 in its own namespace\)'
	expect_shown "${LEADS}editDistance .*  in search.js$"
}

test_always_on_keeps_profiles_by_service() {
	use_node 24
	follow tasks/always-on
	expect_shown '^jitprof-[0-9T.]+Z.pb.gz$'
	expect_shown "${LEADS}editDistance .*  in search.js$"
	expect_in incident.html '^<!DOCTYPE html>'
}

test_every_task_page_is_followed() {
	local page
	for page in "$ROOT"/docs/tasks/*.md; do
		expect_in "${BASH_SOURCE[0]}" "follow tasks/$(basename "$page" .md)$"
	done
}

test_links_and_anchors_hold() {
	node "$ROOT/tests/e2e/check_links.js" "$ROOT"
}

test_options_page_has_every_command_and_option() {
	local command word
	for command in '' $(jitprof --help | sed -n 's/^  jitprof \([a-z]\+\) .*/\1/p'); do
		expect_in "$ROOT/docs/options.md" "\`jitprof $command"
		jitprof ${command:+"$command"} --help
	done | grep -oE -e '--[a-z][a-z-]+' | sort -u >known
	expect "many options" "$(wc -l <known) >= 50"
	while read -r word; do
		expect_in "$ROOT/docs/options.md" "[\` ]${word}[\` ]"
	done <known
	printf '%s\n' --help --version >>known
	! grep -oE -e '[` ]--[a-z][a-z-]+' "$ROOT/docs/options.md" | cut -c 2- | grep -vxFf known ||
		fail "those options do not exist"
}

test_troubleshooting_has_every_marker() {
	local marker
	# The kernel gives these names to mappings and modules.
	grep -rhoE --include='*.[ch]' '"\[[a-zA-Z][a-zA-Z ]+\]"' "$ROOT"/{user,resolve} | tr -d '"' | sort -u |
		grep -vxE '\[(bpf|heap|name|jitprof|TOPIC)\]' >markers
	expect "many markers" "$(wc -l <markers) >= 20"
	while read -r marker; do
		grep -qF "\`$marker\`" "$ROOT/docs/troubleshooting.md" || fail "$marker is not explained"
	done <markers
}
