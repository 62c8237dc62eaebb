# shellcheck shell=bash
# shellcheck disable=SC2016 # $$ is for the shell that a test starts.
# Real runtimes, each with only its naming switch. Node and Java have suites of their own.

# Most of libc's functions have names only where its debug file is installed.
MEMSET='(__memset[^;]*|libc\.so\.6\+0x[0-9a-f]+)'
FROM_START='[^;]+;__libc_start_main[^;]*'
unset "${!DOTNET_@}" "${!BUN_@}" DENO_V8_FLAGS PYTHONPERFSUPPORT ENABLE_JITPROFILING JITDUMPDIR \
	MONO_ENV_OPTIONS ERL_AFLAGS TMPDIR
# Go keeps its cache: it would otherwise compile its library again for a position-independent program.
export GOCACHE=${GOCACHE:-$RUNTIMES/go-cache}
export HOME=/tmp/work DENO_NO_UPDATE_CHECK=1 DO_NOT_TRACK=1

# Starts TARGET, and lets it use this many milliseconds of CPU.
warm_up() {
	"${@:2}" >/dev/null &
	TARGET=$!
	disown
	await has_used "$TARGET" "$1"
}

# The same, with the map of an earlier process at its pid.
warm_up_on_old_map() {
	echo '10000100 40 old_code' >/tmp/old.map
	sleep 0.1
	warm_up "$1" sh -c 'mv /tmp/old.map /tmp/perf-$$.map && exec "$@"' sh "${@:2}"
}

# Records a second of TARGET's CPU time. With start-up over, every sample belongs to the chain.
record_target() {
	start_recording -F 999 -p "$TARGET" "$@"
	await_cpu_time "$TARGET" 1000
	finish_recording
}

record_warm() {
	warm_up "$@"
	record_target
	kill -KILL "$TARGET"
}

# expect_chain CALLERS LEAF NATIVE_CALLERS NATIVE_LEAF: the callers are a pattern from the root on.
expect_chain() {
	expect_share 95 "$1;($2|$3)(;|\$)"
	expect_share 95 "$1;$3;$4\$" ";$4\$"
	expect_some ";$2(;|\$)" 50
	expect_true_order
}

# Frames may be missing, but none is there twice, or under a function that it calls.
expect_true_order() {
	expect_none 'wl_(leaf|native)[^;]*;(.*;)?[^;]*wl_(outer|middle)|wl_middle[^;]*;(.*;)?[^;]*wl_(outer|middle)'
	expect_none 'wl_outer[^;]*;(.*;)?[^;]*wl_outer|wl_(leaf|native)[^;]*;(.*;)?[^;]*wl_(leaf|native)'
}

test_mono() {
	mcs -optimize+ -out:chain.exe /tmp/app/Chain.cs
	warm_up 300 mono --jitmap chain.exe 2
	# It writes the end of its map when it exits.
	record -F 999 -p "$TARGET"
	expect_chain "^mono;$FROM_START;.*;Chain:Main;Chain:wl_outer;Chain:wl_middle" Chain:wl_leaf \
		'Chain:wl_native;\(wrapper managed-to-native\) Chain:memset' "$MEMSET"
}

test_bun() {
	use_runtime bun
	# An inlined function has no frame, and the dump does not list it.
	warm_up 1000 env BUN_JSC_useJITDump=1 BUN_JSC_maximumInliningDepth=1 bun /tmp/app/chain.js 100
	record_target
	kill -KILL "$TARGET"
	expect_chain "^bun;$FROM_START;.*;wl_outer;wl_middle" wl_leaf 'wl_native(;JSC-[^;]*|;bun\+[^;]*)+' "$MEMSET"
}

# The calls are short, so that many samples are in the stub itself.
test_bun_stub_for_native_calls_doubles_no_frame() {
	use_runtime bun
	cat >stub.js <<-'END'
		const buffer = new Uint8Array(8);
		function wl_native(round) { return buffer.fill(round)[0]; }
		function wl_middle() { let sum = 0; for (let i = 0; i < 1000; i++) sum += wl_native(i); return sum; }
		for (;;) wl_middle();
	END
	warm_up 500 env BUN_JSC_useJITDump=1 BUN_JSC_useFTLJIT=0 BUN_JSC_maximumInliningDepth=1 bun stub.js
	record_target
	expect_share 90 ';wl_middle;wl_native(;|$)' wl_native
	expect_true_order
}

test_deno() {
	use_runtime deno
	# An inlined function has no frame, and the map does not list it.
	record_warm 1000 deno run \
		--v8-flags=--perf-basic-prof,--interpreted-frames-native-stack,--no-turbo-inlining,--no-maglev-inlining \
		/tmp/app/chain.js 100
	local file=' file:///tmp/app/chain.js'
	expect_chain "^deno;$FROM_START;.*;wl_main$file:[0-9]+;wl_outer$file:[0-9]+;wl_middle$file:[0-9]+" "wl_leaf$file:[0-9]+" \
		"wl_native$file:[0-9]+(;Builtin:[^;]*|;deno\+[^;]*)+" "$MEMSET"
}

test_old_map_of_an_idle_parent_is_warned_of() {
	warm_up_on_old_map 0 fake_jit compile 0 new_code fork rename child touch ready run 0 100000 end wait
	await test -e ready
	record -F 999 -d 0.5 -p "$TARGET"
	expect_some '^child;.*;new_code'
	expect_said "/tmp/perf-$TARGET.map may be older than the process, and old lines"
}

test_node_emptying_an_old_map_is_not_warned_of() {
	warm_up_on_old_map 300 node --perf-basic-prof /tmp/app/steady.js
	record_target
	expect_some wl_leaf 100
	expect_not_in "/tmp/perf-$TARGET.map" old_code
	expect_not_in messages 'older than'
}

test_erlang() {
	erlc /tmp/app/chain.erl
	record_warm 1500 erl +JPperf true -noshell -run chain main 100
	expect_chain '^beam.smp;init:do_boot/3;init:start_em/1(;init:start_it/1)?;chain:loop/2;chain:wl_outer/2;chain:wl_middle/2' chain:wl_leaf/2 \
		'chain:wl_native/1;global::call_light_bif_shared(;[^;]*)+' adler32_z
}

test_julia() {
	use_runtime julia
	record_warm 2000 env ENABLE_JITPROFILING=1 julia /tmp/app/chain.jl 100
	expect_chain "^julia;$FROM_START;.*;wl_main;wl_outer;wl_middle" wl_leaf wl_native "$MEMSET"
}

test_julia_task_has_its_own_root_and_lines() {
	use_runtime julia
	warm_up 2000 env ENABLE_JITPROFILING=1 julia -e 'wait(@async include("/tmp/app/chain.jl"))' 100
	record_target --split line
	expect_share 95 '^julia;start_task[^;]*;.*;wl_main[^;]*;wl_outer[^;]*;wl_middle[^;]*;wl_(leaf|native)'
	expect_some ';wl_main \[chain.jl:2[0-9]\];' 500
}

test_julia_call_has_its_own_line() {
	use_runtime julia
	cat >lines.jl <<-'END'
		@noinline function leaf(n) a = UInt64(1); for i in 1:n; a = (a * 31 + (i % UInt64)) ⊻ (a >> 7); end; a end
		@noinline function caller(n)
		    s = leaf(1) + leaf(2) + leaf(3)
		    s += leaf(4) + leaf(5)
		    s += leaf(n)
		    s + leaf(6)
		end
		function main() t = time(); s = UInt64(0); while time() - t < 0.7; s += caller(3000000); end; s end
		println(main())
	END
	record -F 999 --split line -- julia lines.jl
	expect_share 95 ';caller \[lines.jl:5\];leaf' ';caller[^;]*;leaf'
}

test_postgresql() {
	local programs=(/usr/lib/postgresql/*/bin)
	PATH=${programs[0]}:$PATH
	as_nobody initdb --no-sync --no-locale -A trust -D data >/dev/null
	# Single-user mode opens no socket.
	setpriv --reuid "$NOBODY" --regid "$NOBODY" --clear-groups postgres --single -D data \
		-c jit_profiling_support=on -c jit_above_cost=0 -c jit_inline_above_cost=-1 -c work_mem=64MB \
		-c dynamic_shared_memory_type=mmap postgres </tmp/app/chain.sql >/dev/null &
	TARGET=$!
	await has_used "$TARGET" 1000
	record_target
	kill -KILL "$TARGET"
	local callers="^postgres;$FROM_START;.*;PostgresMain;.*;standard_ExecutorRun"
	expect_share 95 "$callers;"
	expect_share 95 "$callers;.*;evalexpr_[0-9_]+;md5_text" md5_text
	expect_none '\[jit\]'
}

test_pypy_is_unnamed_and_nothing_is_invented() {
	record_warm 500 pypy3 /tmp/app/chain.py 100
	expect_some '\[jit\]' 200
	expect_share 100 "^pypy3;(\[truncated\]|$FROM_START;(.*;)?pypy_main_startup(;libpypy[^;]*)+);\[jit\]" '\[jit\]'
	expect_said 'hint: pypy3.*PYPYPERFMAP'
}

test_stripped_go() {
	local way
	for way in exe:internal pie:external; do
		go build -buildmode="${way%:*}" -ldflags="-s -w -linkmode=${way#*:}" -o chain /tmp/app/chain.go
		record_warm 100 ./chain 100
		expect_share 95 '^chain;runtime.goexit;runtime.main;main.main;main.wl_outer;main.wl_middle;main.wl_leaf'
		expect_true_order
	done
}

test_environment_switches() {
	local setting
	use_runtime bun
	record -- sh -c 'env >seen'
	for setting in BUN_JSC_useJITDump=1 DENO_V8_FLAGS=--perf-basic-prof \
		ENABLE_JITPROFILING=1 JITDUMPDIR=/tmp/jitprof- MONO_ENV_OPTIONS=--jitmap; do
		expect_in seen "^$setting"
		expect_said "set .*$setting"
	done
	expect_not_in seen 'DOTNET_|ERL_AFLAGS|PYTHONPERFSUPPORT'

	ENABLE_JITPROFILING=0 MONO_ENV_OPTIONS='' JITDUMPDIR=/mine record -- sh -c 'env >seen'
	expect_in seen '^ENABLE_JITPROFILING=0$'
	expect_in seen '^MONO_ENV_OPTIONS=$'
	expect_in seen '^JITDUMPDIR=/mine$'
	expect_not_in messages 'ENABLE_JIT|MONO|JITDUMPDIR'

	# The first variable of a row decides for all of it, and a later one only for itself.
	ENABLE_JITPROFILING=0 record -- sh -c 'env >seen'
	expect_not_in seen JITDUMPDIR
	JITDUMPDIR=/mine record -- sh -c 'env >seen'
	expect_in seen '^JITDUMPDIR=/mine$'

	record --no-env -- sh -c 'env >seen'
	expect_not_in seen '^(BUN_|DENO_V8|DOTNET_|ENABLE_JIT|JITDUMPDIR|MONO_ENV|PYTHONPERF)'
	expect_not_in messages 'jitprof: set'
}

test_environment_switches_name_debian_runtimes() {
	erlc /tmp/app/chain.erl
	record -- erl -noshell -run chain main 1
	expect_not_in messages ERL_AFLAGS
	expect_some ';chain:wl_outer/2;chain:wl_middle/2;'
	mcs -optimize+ -out:chain.exe /tmp/app/Chain.cs
	record -- mono chain.exe 1
	expect_some ';Chain:wl_outer;Chain:wl_middle;'
}

test_environment_switches_name_other_runtimes() {
	local command
	for command in 'bun chain.js' 'deno chain.js' 'julia chain.jl'; do
		use_runtime "${command% *}"
		record -- "${command% *}" "/tmp/app/${command#* }" 1
		expect_some ';wl_(outer|middle|leaf)'
		expect_not_in messages 'hint|warning'
	done
}

# expect_advice RUNTIME SWITCH COMMAND...: from doctor, and after a recording.
expect_advice() {
	warm_up 500 "${@:3}"
	jitprof doctor -p "$TARGET" >report
	expect_in report "^runtime +$1\$"
	expect_in report "^perf map +none; looked .* /tmp/perf-$TARGET.map"
	expect_in report "^hint .*$2"
	start_recording -F 999 -p "$TARGET"
	await_cpu_time "$TARGET" 300
	finish_recording
	expect_said "hint: .*pid $TARGET: .*$2"
	kill -KILL "$TARGET"
}

test_missing_switch_is_named_for_debian_runtimes() {
	mcs -optimize+ -out:chain.exe /tmp/app/Chain.cs
	expect_advice mono --jitmap mono chain.exe 100
}

test_missing_switch_is_named_for_other_runtimes() {
	local runtime
	for runtime in bun deno; do
		use_runtime "$runtime"
	done
	expect_advice jsc BUN_JSC_useJITDump=1 bun /tmp/app/chain.js 100
	expect_advice v8 --v8-flags=--perf-basic-prof deno /tmp/app/chain.js 100
}

test_doctor() {
	jitprof doctor >report
	expect_in report '^kernel +ok'
	expect_in report '^privileges +ok'
	expect_in report '^sampler +ok'
	as_nobody jitprof doctor >report && fail "it found no problem"
	expect_in report '^privileges +PROBLEM: .*CAP_'
	jitprof doctor -p 99999 >report && fail "it found the process"
	expect_in report 'no such process'

	fake_jit compile 0 hot touch listed await never &
	await test -e listed
	jitprof doctor -p $! >report
	expect_in report "^perf map +/tmp/perf-$!.map: 1 entries, 0 skipped"
	fake_jit emit 0 touch unlisted await never &
	await test -e unlisted
	jitprof doctor -p $! >report
	expect_in report '^hint +have its runtime list'
}
