# shellcheck shell=bash
# shellcheck disable=SC2016 # The variables in quotes are PHP's.
# PHP's own frames, with no switch.

IN_SCRIPT='^php[^;]*;.*;php_execute_script[^;]*;(zend_execute[^;]*;)+'
IN_MODULE='/tmp/app/churn.php;wl_call_.;/tmp/work/module_..php;Module_.::run_.;\{closure:/tmp/work/module_..php:6\};wl_leaf_.'

# 8.2 is the distribution's, and has only its FPM among the runtimes.
use_php() {
	use_runtime "php$1"
	OPCACHE=(-d opcache.enable_cli=1 -d opcache.file_update_protection=0)
	(($1 >= 85)) || OPCACHE+=(-d zend_extension=opcache)
	VERSION=$1
}

with_jit() {
	printf '%s\n' "${OPCACHE[@]}" -d opcache.jit="$1" -d opcache.jit_buffer_size=32M
}

# record_cpu_time MILLISECONDS OPTION...
record_cpu_time() {
	start_recording -F 999 -p "$TARGET" -o out.pb.gz "${@:2}"
	await_cpu_time "$TARGET" "$1"
	finish_recording
	kill_target
}

show_again() {
	jitprof report out.pb.gz -o out.folded "$@" 2>/dev/null
}

# expect_backtraces PERCENT ROUNDS_IN_LEAF OPTION...
expect_backtraces() {
	local right marked wrong
	start_with_input php -n "${@:3}" /tmp/app/calls.php "$2"
	record_cpu_time $(($2 > 1 ? 900 : 400)) --split line,kind ${WITH_ASM:+--asm}
	read -r right marked wrong < <(awk -f "$ROOT/tests/e2e/php_backtraces.awk" said out.folded)
	expect "no wrong stack" "$wrong == 0"
	expect "$1% right" "$right >= 100 && $right >= ($right + $marked) * $1 / 100"
}

# Each function lies between the native frames that call it and those that it calls.
expect_true_places() {
	show_again
	expect_share 100 "$IN_SCRIPT/tmp/app/calls.php;Shop.wl_round;Shop.Cart::total;array_map;(.*;)?zend_call_function;\{closure:/tmp/app/calls.php:78\};Shop.Cart::price" \
		'^[^[]*Cart::price'
	expect_share 100 ';Shop.wl_round;(.*;)?zend_generator_resume;Shop.wl_aisles;Shop.wl_shelves;Shop.wl_items;' '^[^[]*wl_items;Shop.wl_leaf'
	((VERSION == 80)) || expect_some '^php;(make_fcontext|finish);.*;zend_call_function;Shop.wl_customer;Shop.wl_leaf' 5
}

test_stacks_are_those_of_debug_backtrace_on_php() {
	local mode options
	expect_backtraces 99 20000
	expect_share 99 'wl_leaf \[calls.php:1[34]\]' wl_leaf
	expect_true_places
	show_again --split tier
	expect_share 100 'wl_leaf \[interpreter\]' wl_leaf
	for mode in tracing function; do
		mapfile -t options < <(with_jit $mode)
		expect_backtraces 99 10000 "${options[@]}"
		expect_true_places
		show_again --split line,tier
		expect_share 95 'wl_leaf \[jit\]' wl_leaf
	done
}

# With so short a leaf, most samples fall into calls, returns and switches.
test_no_stack_is_wrong_between_calls_on_php() {
	local options
	expect_backtraces 95 1
	mapfile -t options < <(with_jit tracing)
	expect_backtraces 95 1 "${options[@]}"
}

# serve QUERY OPTION...: TARGET is a process that answers requests for churn.php.
serve() {
	rm -f socket
	if command -v php-fpm | grep -q "^$RUNTIMES"; then
		printf '%s\n' '[global]' 'error_log = /tmp/work/log' '[pool]' 'listen = /tmp/work/socket' 'pm = static' \
			"pm.max_children = ${WORKERS:-1}" "pm.max_requests = ${REQUESTS:-0}" >fpm.conf
		php-fpm -n -F -R -y fpm.conf "${@:2}" &
		SERVER=$!
		await grep -q . /proc/$!/task/$!/children
		TARGET=$(cut -d ' ' -f 1 /proc/$!/task/$!/children)
	else
		PHP_FCGI_MAX_REQUESTS=0 php-cgi -n -d cgi.force_redirect=0 -b /tmp/work/socket "${@:2}" &
		SERVER=$! TARGET=$!
	fi
	await test -S socket
	php -n /tmp/app/requests.php /tmp/work/socket /tmp/app/churn.php "$1" >said &
	CLIENT=$!
	await grep -q started said
}

stop_serving() {
	kill "$CLIENT" "$SERVER"
	wait "$CLIENT" "$SERVER" || true
}

expect_no_mixed_modules() {
	local n others=0123
	for n in 0 1 2 3; do
		expect_none "(wl_call|[mM]odule|run|wl_leaf)_$n.*(wl_call|[mM]odule|run|wl_leaf)_[${others/$n}]"
	done
}

test_code_that_each_request_frees_gets_no_wrong_name_on_php() {
	serve rounds=30000
	start_recording -F 999 -p "$TARGET"
	await_cpu_time "$TARGET" 1500
	finish_recording
	stop_serving
	expect_share 100 "$IN_SCRIPT$IN_MODULE" '^[^[]*wl_leaf'
	expect_no_mixed_modules
	expect "99% whole and named" "$(counter truncated) + $(counter unnamed) <= $(counter samples) / 100"
}

# BPF cannot read the opcache of a waiting thread, so these names are read later.
test_a_waiting_worker_is_named_from_the_opcache_on_php() {
	serve 'rounds=0&sleep=20000' "${OPCACHE[@]}"
	record -e wall -F 199 -d 0.7 -p "$TARGET" --split line
	stop_serving
	expect_share 99 'churn.php:48\];wl_call_. [^;]*;[^;]*:14\];[^;]*:6\];[^;]*:6\];wl_leaf_. [^;]*:12\];usleep;' nanosleep
	expect_no_mixed_modules

	serve 'rounds=0&sleep=20000&reset=3' "${OPCACHE[@]}"
	record -e wall -F 199 -d 0.7 -p "$TARGET"
	stop_serving
	expect_some '\[unread\].*nanosleep'
	# The samples of one request must not all get the names of a later one.
	expect_no_mixed_modules
}

workers_so_far() {
	awk '/child .* started/ { count++ } END { print count + 0 }' log
}

has_had_workers() {
	(($(workers_so_far) >= $1))
}

test_short_lived_workers_of_fpm() {
	local options
	use_php 82
	mapfile -t options < <(with_jit tracing)
	WORKERS=2 REQUESTS=20 serve rounds=5000000 "${options[@]}"
	start_recording -F 999 -p "$SERVER"
	await has_had_workers $(($(workers_so_far) + 4))
	finish_recording
	stop_serving
	expect_share 100 "$IN_SCRIPT$IN_MODULE" '^[^[]*wl_leaf'
	expect "98% whole and named" "$(counter truncated) + $(counter unnamed) <= $(counter samples) / 50"
	expect_no_mixed_modules
}

workers_with() {
	awk -F ';' -v frame="$1" 'index($0, frame) && !seen[$1]++ { count++ } END { print count + 0 }' out.folded
}

# The master sleeps, and only the workers that run before one of them has been seen lack its plan.
test_a_whole_system_recording_names_a_workers_first_sample() {
	use_php 82
	WORKERS=50 serve rounds=1500000
	start_recording -a -F 999 --split pid
	await_cpu_time "$TARGET" 10
	await_cpu_time "$TARGET" 10
	finish_recording
	stop_serving
	expect "few workers with an unread sample" "$(workers_with '[unread]') < $(workers_with wl_leaf) / 2"
}

test_a_whole_system_recording_takes_a_container_with_deep_recursion() {
	local deep='function down($n) { if ($n) { down($n - 1); } else { for ($i = 0; $i < 1e6; $i++); } }
		function shallow() { down(800); } echo "started\n"; while (true) { shallow(); down(5000); }'
	start_with_input unshare --pid --fork --kill-child --mount-proc php -n -r "$deep"
	TARGET=$(tr -d ' ' <"/proc/$TARGET/task/$TARGET/children")
	jitprof doctor -p "$TARGET" >report
	expect_in report '^runtime +php$'
	expect_in report '^names +ok: read from the process'
	start_recording -a -F 999
	await_cpu_time "$TARGET" 400
	finish_recording
	expect_some '^php;_start;.*;zend_execute;Command line code;shallow;(down;)+down' 50
	expect_some '^php;\[truncated\];(down;)+down' 50
	awk -F ';down' '/;shallow;/ && NF > 802 { exit 1 }' out.folded || fail "expected no more than 801 calls of down"
}

test_an_unknown_version_is_refused_and_told_of_the_perf_map() {
	local options
	LC_ALL=C sed 's|X-Powered-By: PHP/8\..|X-Powered-By: PHP/9.9|' "$(command -v php)" >future
	chmod +x future
	start_with_input ./future -n /tmp/app/calls.php 3000
	record_cpu_time 200
	expect_none wl_
	expect_said 'hint: .*this PHP 9\.9\..* is a version that jitprof does not know'
	read -ra options < <(grep -o -e '-d opcache.*' messages)
	start_with_input ./future "${options[@]}" -d opcache.file_update_protection=0 /tmp/app/calls.php 30000
	await_cpu_time "$TARGET" 100
	record_cpu_time 200
	expect_share 90 ';\[missing frames\];Shop.wl_leaf'
}

# Such a build has an identifier where others have their globals.
test_a_thread_safe_build_is_refused() {
	cc -rdynamic -o php -x c - <<-'END'
		#include <stdio.h>
		int executor_globals_id;
		void zend_execute(void) {}
		void execute_ex(void) {}
		int main(void) { puts("X-Powered-By: PHP/8.4.1"); puts("started"); fflush(stdout); return getchar(); }
	END
	start_with_input ./php
	jitprof doctor -p "$TARGET" >report
	expect_in report '^hint +this PHP 8.4.1 is a thread-safe build'
}

test_a_perf_map_adds_the_compiler_and_no_frame() {
	local mode options
	use_php 82
	for mode in tracing:trace function:function; do
		mapfile -t options < <(with_jit "${mode%:*}")
		WITH_ASM=1 expect_backtraces 99 10000 "${options[@]}" -d opcache.jit_debug=0x10
		jitprof report out.pb.gz -f asm >listing
		expect_in listing "wl_leaf .*${mode#*:}"
		show_again --split tier
		expect_share 95 "wl_leaf \[${mode#*:}\]" wl_leaf
	done
}
