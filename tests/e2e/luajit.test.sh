# shellcheck shell=bash
# LuaJIT's own frames, with no switch.

# 2022 and 2023 are Debian's builds, and 2023 and 2026 are of OpenResty's fork.
use_luajit() {
	local -A directories=([2023]=luajit2 [2025]=luajit [2026]=luajit-openresty)
	(($1 == 2022)) || use_runtime "${directories[$1]}"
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

# expect_known_chains PERCENT ROUNDS_IN_LEAF OPTION...
expect_known_chains() {
	local right marked wrong
	start_with_input luajit "${@:3}" /tmp/app/calls.lua "$2"
	record_cpu_time 400
	read -r right marked wrong < <(awk -f "$ROOT/tests/e2e/luajit_chains.awk" out.folded)
	expect "no wrong stack" "$wrong == 0"
	expect "$1% right" "$right >= 100 && $right >= ($right + $marked) * $1 / 100"
}

expect_every_leaf() {
	local leaf
	for leaf in wl_plain wl_missing wl_inner wl_replace wl_compare 'wl_search;.*memchr'; do
		expect_some "$leaf" 3
	done
}

test_known_chains_are_whole_and_right_on_luajit() {
	expect_known_chains 95 3000 -joff
	expect_every_leaf
	show_again --split line
	expect_share 100 'calls.lua:87\];wl_round \[calls.lua:(75\];Cart.total \[calls.lua:24\];wl_plain \[calls.lua:1[3-6]|76\];pcall;wl_guarded \[calls.lua:35\];wl_missing \[calls.lua:(2[7-9]|30))\]' \
		'wl_plain|wl_missing'
	show_again --split tier
	expect_none '\[trace\]'

	expect_known_chains 95 10000
	expect_every_leaf
	show_again --split tier
	expect_share 90 'wl_(plain|inner|replace|compare) \[trace\]' 'wl_(plain|inner|replace|compare)'
	# These loops call nothing. That of wl_search does, so it is marked once it has a trace.
	expect_none 'wl_(plain|inner|replace|compare)[^;]*;\[inlined\]'
}

# With so short a leaf, most samples fall into calls, returns and switches.
test_no_stack_is_wrong_between_calls_on_luajit() {
	expect_known_chains 85 1 -joff
	expect_known_chains 85 1
}

test_collected_code_and_flushed_traces_get_no_wrong_name_on_luajit() {
	local n others=0123
	start_with_input luajit /tmp/app/churn.lua
	record_cpu_time 400
	# A function that has gone before it was read keeps its file and line.
	expect_share 100 'wl_run;module_.;(wl_call_.|module_.:6);(wl_leaf_.|module_.:1)' 'wl_leaf|module_.:1'
	expect "95% whole and named" "$(counter truncated) + $(counter unnamed) <= $(counter samples) / 20"
	for n in 0 1 2 3; do
		expect_none "(wl_call|module|wl_leaf)_$n.*(wl_call|module|wl_leaf)_[${others/$n}]"
	done
	expect_none 'wl_leaf.*(wl_call|:6)|(wl_call_.|:6);(wl_call|module_.:6)'
}

test_a_trace_that_follows_calls_is_marked() {
	start_with_input luajit -e 'local function step(sum, i) return (sum * 31 + i) % 65536 end
		local function wl_loop() local sum = 0 for i = 1, 1e15 do sum = step(sum, i) end end
		print("started") io.stdout:flush() wl_loop()'
	record_cpu_time 200
	expect_share 95 '^luajit;_start;.*;\(command line\);wl_loop;\[inlined\]'
}

test_a_thread_that_already_waits_is_named() {
	start_with_input luajit -e 'local function wl_wait() return io.read() + 1 end
		print("started") io.stdout:flush() coroutine.wrap(function() wl_wait() end)()'
	record -e wall -F 199 -d 1 -p "$TARGET"
	kill_target
	expect_some '^luajit;_start;.*;\(command line\);\(command line\):2;wl_wait;io.read;.*read'
}

test_a_whole_system_recording_takes_a_container_with_deep_recursion() {
	start_with_input unshare --pid --fork --kill-child --mount-proc luajit -joff -e '
		local function down(n) if n > 0 then down(n - 1) else for _ = 1, 1e6 do end end end
		local function shallow() down(300) end
		print("started") io.stdout:flush() while true do shallow() down(5000) end'
	TARGET=$(tr -d ' ' <"/proc/$TARGET/task/$TARGET/children")
	jitprof doctor -p "$TARGET" >report
	expect_in report '^runtime +luajit$'
	expect_in report '^names +ok: read from the process'
	start_recording -a -F 499
	await_cpu_time "$TARGET" 500
	finish_recording
	expect_some '^luajit;_start;.*;\(command line\);shallow;(down;)+down' 10
	expect_some '^luajit;\[truncated\];(down;)+down' 10
	awk -F ';down' '/;shallow;/ && NF > 302 { exit 1 }' out.folded || fail "expected no more than 301 calls of down"
}

test_handlers_in_nginx() {
	local prefix=$RUNTIMES/luajit2
	use_luajit 2023
	cat >nginx.conf <<-END
		load_module $prefix/usr/lib/nginx/modules/ndk_http_module.so;
		load_module $prefix/usr/lib/nginx/modules/ngx_http_lua_module.so;
		daemon off; user root; pid nginx.pid; events {}
		http {
			access_log off;
			$(printf '%s_temp_path .; ' client_body proxy fastcgi uwsgi scgi)
			lua_package_path "/tmp/app/?.lua;$prefix/usr/share/lua/5.1/?.lua";
			server {
				listen unix:/tmp/work/socket;
				location / { content_by_lua_block { require("handler").serve() } }
			}
		}
	END
	LD_LIBRARY_PATH=$prefix/usr/lib/x86_64-linux-gnu:$prefix/lib/x86_64-linux-gnu nginx -p /tmp/work -e stderr -c nginx.conf &
	local server=$!
	await grep -q . /proc/$server/task/$server/children
	TARGET=$(cut -d ' ' -f 1 /proc/$server/task/$server/children)
	python3 -c 'import socket
while True:
    with socket.socket(socket.AF_UNIX) as server:
        server.connect("socket")
        server.sendall(b"GET /\r\n")
        print(server.makefile().read(), flush=True)' >said &
	await grep -q served said
	start_recording -F 999 -p "$server"
	await_cpu_time "$TARGET" 500
	finish_recording
	expect_share 100 '^nginx;_start;.*;ngx_http_lua_run_thread;content_by_lua[^;]*;handler.serve;wl_price;wl_leaf' '^[^[]*wl_leaf'
	expect_some 'ngx_http_core_content_phase;.*wl_leaf'
	expect_some 'ngx_event_expire_timers;.*wl_leaf'
	expect_some ';handler.serve;wl_digest;.*ngx_md5_update'
	expect "95% whole" "$(counter truncated) <= $(counter samples) / 20"
}

# record_changed_luajit SCRIPT_OF_SED OPTION...
record_changed_luajit() {
	LC_ALL=C sed "$1" /usr/bin/luajit >luajit
	chmod +x luajit
	start_with_input ./luajit "${@:2}" -e 'print("started") io.stdout:flush()' /tmp/app/chain.lua 100
	record_cpu_time 200
	expect_none wl_
}

test_an_unknown_version_is_refused_and_nothing_is_invented() {
	record_changed_luajit 's/LuaJIT 2\.1\./LuaJIT 3.0./'
	expect_share 95 '^luajit;\[truncated\];\[jit\]'
	expect_share 100 '^luajit;(\[truncated\]|_start;.*;lua_pcall(;luajit\+[^;]*)*);\[jit\]' '\[jit\]'
	expect_said 'hint: luajit.*is not version 2\.1.*LUAJIT_USE_PERFTOOLS'
}

# The change swaps the operands of `mov rax, [rcx + rax * 8]` where a trace is entered.
test_an_unknown_interpreter_is_refused() {
	record_changed_luajit 's/\x48\x8b\x04\xc1\x48\x8b\x40\x58/\x48\x8b\x04\xc8\x48\x8b\x40\x58/' -joff
	expect "90% unnamed" "$(counter unnamed_interpreted) >= $(counter samples) * 9 / 10"
	expect_said 'hint: .*has an interpreter that jitprof does not know'
}

# A module's own code has been collected by then, so its definitions cannot be read.
test_functions_are_named_by_what_holds_them() {
	cat >shop.lua <<-'END'
		local function wl_hidden(job) return job() + 1 end
		local function work(job) return wl_hidden(job) + 1 end
		return { c = work, a = work, b = work }
	END
	start_with_input luajit -joff -e 'require("shop") collectgarbage() print("started") io.stdout:flush()
		package.loaded.shop.c(function() while true do end end)'
	record_cpu_time 150
	expect_share 95 ';\(command line\);shop\.a;wl_hidden;\(command line\):2'
}
