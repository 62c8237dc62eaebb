# shellcheck shell=bash
# Node with no perf map: JavaScript functions are named from V8's memory.

NODE_ROOT='_start;__libc_start_main[^;]*;[^;]*;node::Start;.*;Builtin:JSEntry;.*'
CHAIN='wl_main /tmp/app/chain.js:22;wl_outer /tmp/app/chain.js:18;wl_middle /tmp/app/chain.js:14'
# Not the collector's and the compilers' threads.
IN_SCRIPT='^[^;]*;(_start|\[truncated\]);'

# Maglev's flags are not known to every version.
no_inlining() {
	echo --no-turbo-inlining
	if [[ $(node --v8-options) == *'--maglev-inlining '* ]]; then
		echo --no-maglev-inlining
	fi
}

# record_running SECONDS NODE_ARGUMENT...: attaches, for that much of the workload's CPU time.
# The ring is large, so that a recorder that is held up on a busy machine cuts no stack short.
record_running() {
	node "${@:2}" 200 >/dev/null &
	local pid=$!
	await has_used "$pid" 300
	start_recording -p "$pid" -F "${HZ:-3999}" --buffer 64m ${SPLIT:+--split "$SPLIT"}
	await_cpu_time "$pid" "$(awk "BEGIN { print $1 * 1000 }")"
	finish_recording
	kill "$pid"
	wait "$pid" || true
}

known_chain() {
	record_running 0.5 "$@" /tmp/app/chain.js
	expect_share 99 "^[^;]*;$NODE_ROOT;wl_main /tmp/app/chain.js:22" "$IN_SCRIPT"
	expect_share 99 "^[^;]*;$NODE_ROOT;$CHAIN;wl_(leaf /tmp/app/chain.js:4|native /tmp/app/chain.js:10)" \
		';wl_leaf |;wl_native |TypedArrayPrototypeFill'
	expect_share 97 "$CHAIN;wl_(leaf|native) " "$IN_SCRIPT"
	expect_some "$CHAIN;wl_leaf /tmp/app/chain.js:4"
	expect "99% named" "$(counter unnamed) <= $(counter samples) / 100"
	expect_not_in messages hint
}

test_known_chain_on_node() {
	known_chain
	expect_some "$CHAIN;wl_native /tmp/app/chain.js:10;.*(libc.so.6\+0x|memset)"
	known_chain --jitless
}

# The kernel has functions called call_ and gen_ too.
NESTED=';gen_[0-7]_.*;(gen_[0-7]_|call_[0-7] )|;call_[0-7] .*;call_[0-7] '

# churn SECONDS NODE_ARGUMENT...: gen_M_N is called only by call_M, which shows a wrong name.
churn() {
	local m right='' all unnamed marked
	for m in 0 1 2 3 4 5 6 7; do
		right+="${right:+|};call_${m} [^;]*;(Builtin:[^;]*;)*gen_${m}_"
	done
	record_running "$1" --expose-gc "${@:2}"
	all=$(count "$IN_SCRIPT")
	unnamed=$(count '\[jit\]|\[truncated\]')
	expect "enough samples" "$(count "$right") >= 100"
	marked=$(count '(\[jit\]|\[truncated\]);(Builtin:[^;]*;)*gen_[0-7]_')
	expect "each under its own caller or a marker" "$(count ';gen_[0-7]_') == $(count "$right") + $marked"
	expect_none "$NESTED"
	expect "97% named" "$unnamed <= $all * 0.03"
}

test_churn_on_node() {
	churn 3 /tmp/app/churn.js
	churn 2 --compact-on-every-full-gc /tmp/app/churn.js
}

test_closures_at_one_address_on_node() {
	# shellcheck disable=SC2046 # One flag to a word.
	churn 1 $(no_inlining) /tmp/app/closures.js
}

# A millisecond is time for a young object to take the place of another.
test_closures_at_one_address_at_a_low_rate() {
	use_runtime node24
	# shellcheck disable=SC2046 # One flag to a word.
	HZ=999 churn 3 $(no_inlining) /tmp/app/closures.js
}

# Prints the number of samples in which a function of calls.js is not under its only caller.
misplaced_calls() {
	awk -F ';' '{
		n = $NF; sub(/.* /, "", n); caller = ""; wrong = 0
		for (i = 1; i <= NF; i++) {
			if ($i !~ /^(t|t_[a-z_]*|run) \/tmp\/app\/calls.js/) continue
			name = $i; sub(/ .*/, "", name)
			expected = name == "run" ? "" : name == "t" ? "run" : substr(name, 1, length(name) - 2)
			wrong += caller != expected && $2 != "[truncated]"
			caller = name
		}
		if (wrong) sum += n
	} END { print sum + 0 }' out.folded
}

test_prologues_and_epilogues_on_node() {
	local tier
	for tier in --jitless --max-optimized-bytecode-size=0 --opt; do
		# shellcheck disable=SC2046 # One flag to a word.
		record_running 0.35 "$tier" $(no_inlining) /tmp/app/calls.js
		expect "no caller skipped or invented" "$(misplaced_calls) == 0"
		expect_share 99 "^[^;]*;$NODE_ROOT;run /tmp/app/calls.js:14" "$IN_SCRIPT"
		expect "99% named" "$(counter unnamed) <= $(counter samples) / 100"
		expect_some ';t_a_a_a /tmp/app/calls.js:3' 5
	done
}

test_libraries_without_frame_pointers_on_node() {
	local main='lib_main /tmp/app/libraries.js:33'
	record_running 1.5 /tmp/app/libraries.js
	expect_share 99 "^[^;]*;$NODE_ROOT;$main;lib_deflate [^;]*;.*processChunkSync node:zlib:" ';deflate(;|$)'
	expect_share 99 "^[^;]*;$NODE_ROOT;$main;lib_derive [^;]*;pbkdf2Sync node:" ';(PKCS5_PBKDF2_HMAC|kdf_pbkdf2_derive)'
	expect_share 99 "^[^;]*;$NODE_ROOT;$main;lib_handshake .*;SSL_[a-z_]*;.*;onPskClientCallback node:[^;]*;lib_callback " ';lib_callback '
}

NAMES=('計算 F:10' 'café F:11' '𠮷 F:12' 'Shape F:15' 'get area F:16' 'create F:17' 'method F:19;#hidden F:18'
	'holder.inner.inferred F:23' 'arrow F:24' 'generate F:25' 'resumed F:26' 'crowded évalué.js:106')

expect_names() {
	local name
	for name in "${NAMES[@]}"; do
		name+=';spin F:4'
		expect_some ";${name//F:/file:///tmp/app/naming.mjs:}" 3
	done
}

test_names_on_node() {
	# shellcheck disable=SC2046 # One flag to a word.
	record_running 0.35 $(no_inlining) /tmp/app/naming.mjs
	expect_names
	expect_some ';�x half.js:1;spin ' 3
}

# With every function in Sparkplug code and a map, all names come from the map.
test_same_names_as_from_a_perf_map() {
	use_runtime node22
	record_running 0.5 --perf-basic-prof --always-sparkplug --no-opt /tmp/app/naming.mjs
	expect_names
}

test_tiers() {
	local leaf=';wl_leaf /tmp/app/chain.js:4' SPLIT=tier
	use_runtime node24
	record_running 0.2 --no-sparkplug --no-maglev --no-opt /tmp/app/chain.js
	expect_share 100 "$leaf \[interpreter\]" "$leaf"
	record_running 1 --always-sparkplug --no-maglev --no-opt /tmp/app/calls.js
	expect_share 99 ';t_a_a [^;]* \[sparkplug\]' ';t_a_a '
	expect_none 'calls.js:[0-9]* \[interpreter\]'
	record_running 0.2 --no-turbofan /tmp/app/chain.js
	expect_share 90 "$leaf \[maglev\]" "$leaf"
	record_running 0.2 --no-maglev /tmp/app/chain.js
	expect_share 90 "$leaf \[turbofan\]" "$leaf"
}

# What may follow a chain: a callee that is no in_ function and no marker, or an interrupt.
NOT_INLINED_JS=';[^i[][^;]*(;.*)?|;irq.*'

# inlined_chains TIER NODE_ARGUMENT...
inlined_chains() {
	local SPLIT=tier hot chain name
	for hot in first:outer,middle,first second:outer,middle,second middle:outer,middle outer:outer \
		native:outer,middle,native; do
		record_running 0.15 --allow-natives-syntax "${@:2}" /tmp/app/inlined.js "${hot%:*}"
		chain=';run [^;]*'
		for name in $(tr , ' ' <<<"${hot#*:}"); do
			chain+=";in_$name /tmp/app/inlined.js:[0-9]+ \[$1\]"
		done
		expect_share 95 "$chain($NOT_INLINED_JS)?$" ';in_outer '
	done
}

test_inlined_by_turbofan_on_node() {
	inlined_chains turbofan
}

test_inlined_by_maglev() {
	use_runtime node24
	inlined_chains maglev --no-turbofan --optimize-on-next-call-optimizes-to-maglev --max-maglev-inline-depth=5
}

# Arithmetic on doubles has no check, so nothing tells where Maglev has put it.
test_inlined_without_a_trace() {
	use_runtime node24
	record_running 0.2 --no-turbofan -e '
		function divide(x) { return 1.5 / (2.5 / (3.5 / (x + 0.5))) / (x + 1.5); }
		function caller() { let x = 0.5; for (let i = 0; i < 1e4; i++) x = divide(x); return x; }
		for (;;) caller();'
	expect_share 80 ';caller [^;]*;(divide |\[inlined\])' ';caller '
}

test_worker_threads_on_node() {
	local n right=''
	for n in 0 1 2; do
		right+="${right:+|};outer_$n \[worker eval\]:2;inner_$n \[worker eval\]:1"
	done
	SPLIT=thread record_running 0.75 /tmp/app/workers.js
	expect_share 99 "node::worker::Worker::Run;.*($right)" ';inner_'
	expect_some '^[^;]*/worker 3 resizing-'
	expect_none 'outer_0.*inner_[12]|outer_1.*inner_[02]|outer_2.*inner_[01]'
	for n in 0 1 2; do
		expect_share 99 "^[^;]*/worker $((n + 1))[ -]" ";inner_$n "
	done
}

expect_whole_and_named() {
	expect "99% named" "$(counter unnamed) <= $(counter samples) / 100"
	expect "99% whole" "$(counter truncated) <= $(counter samples) / 100"
}

test_regular_expressions_on_node() {
	local pair right=''
	record_running 0.3 /tmp/app/patterns.js
	for pair in 'address:\\w\+@\\w\+\\\.org' 'date:\\d\{4\}-\\d\\d-\\d\\d' 'little:\^\(a\|b\)c'; do
		right+="${right:+|};find_${pair%%:*} [^;]*;(Builtin:[^;]*;)*RegExp:${pair#*:}(;|$)"
		expect_some ";RegExp:${pair#*:}$" 3
	done
	expect_share 97 "$right" ';RegExp(:|$)'
	expect_whole_and_named
}

test_webassembly_on_node() {
	local SPLIT=tier glue='(;(Builtin:|js-to-wasm|wasm-to-js|wasm-jump-table)[^;]*)*' option tier
	local module='wasm:[0-9a-f]+' flat=
	[[ $(node --v8-options) != *'  --wasm-inlining '* ]] || flat=--no-wasm-inlining
	for option in --liftoff-only:liftoff --no-liftoff:wasm; do
		tier=" \[${option#*:}\]"
		record_running 0.3 "${option%:*}" ${flat:+"$flat"} /tmp/app/wasm.js
		expect_share 99 ";_start;.*;call_named [^;]*$glue;wasm_outer$tier;wasm_leaf$tier" ';wasm_leaf '
		expect_share 99 ";call_unnamed [^;]*$glue;wasm-function\[2\] $module$tier;wasm-function\[1\] $module$tier" \
			';wasm-function\[1\]'
		expect_share 99 ";(wasm_outer|wasm-function\[2\] $module)$tier$glue;back " ';back '
		expect_whole_and_named
	done
}

# The leaf's loop has no call and no checked access to memory, so it has no position.
test_inlined_webassembly_is_not_charged_to_its_caller() {
	use_runtime node26
	record_running 0.3 --no-liftoff /tmp/app/wasm.js
	expect_share 90 ';wasm_outer;(wasm_leaf|\[inlined\])$' ';wasm_outer(;wasm_leaf|;\[inlined\])?$'
}

test_webassembly_modules_that_come_and_go() {
	local m right=''
	use_runtime node26
	record_running 1 --expose-gc /tmp/app/wasm_churn.js
	for m in 0 1 2 3 4 5 6 7; do
		right+="${right:+|};call_${m} .*;gen_${m}_"
	done
	expect_some "$right" 10
	expect "no wrong name" "$(count ';call_[0-7] .*;gen_[0-7]_') == $(count "$right")"
}

test_sql_js() {
	use_runtime node24
	[[ -d $RUNTIMES/npm/node_modules/sql.js ]] || skip "sql.js is not installed"
	HZ=999 record_running 1 /tmp/app/sqlite.js "$RUNTIMES/npm/node_modules"
	expect_share 99 ';main /tmp/app/sqlite.js:2;.*;wasm-function' ';wasm-function'
	expect_whole_and_named
}

test_the_deoptimiser_on_node() {
	record_running 0.7 --allow-natives-syntax /tmp/app/deoptimized.js
	expect_share 95 "^[^;]*;$NODE_ROOT;main /tmp/app/deoptimized.js:11(;victim [^;]*)+;Builtin:DeoptimizationEntry_Lazy;" \
		'Deoptimizer::DoComputeOutputFrames;.*(TranslatedState|DoComputeUnoptimizedFrame)'
}

test_lines_in_maglev() {
	local SPLIT=tier,line
	use_runtime node24
	record_running 0.4 --no-turbofan /tmp/app/lines.js
	expect_share 99 ':16\] \[maglev\];small [^;]*:6\] \[maglev\];' ';inlining [^;]*maglev\];small [^;]*maglev\];.*JsonParse'
	expect_share 99 ';plain [^;]*:10\] \[maglev\];' ';plain [^;]*maglev\];Builtin:ArrayPrototypeToSorted'
	expect_share 99 ';plain [^;]*:11\] \[maglev\];' ';plain [^;]*maglev\];.*JsonStringif'
}

test_interpreted_functions_complete_a_perf_map() {
	use_runtime node24
	known_chain --perf-basic-prof --no-sparkplug --no-maglev --no-opt
}

test_unknown_version_falls_back_to_the_map() {
	use_runtime node22
	local library address section_address section_offset
	library=$(echo "$RUNTIMES"/node22/lib/libnode.so.*)
	# V8 compares the number with the one in its snapshot.
	LC_ALL=C sed 's/12\.4\.254\./12.9.254./g' "$library" >"${library##*/}"
	address=$(nm -D "$library" | awk '$3 == "_ZN2v88internal7Version6minor_E" { print $1 }')
	read -r section_address section_offset < <(objdump -h "$library" | awk '$2 == ".data" { print $4, $6 }')
	printf '\x09' | dd of="${library##*/}" bs=1 conv=notrunc status=none \
		seek=$((0x$address - 0x$section_address + 0x$section_offset))
	mount --bind "${library##*/}" "$library"
	node -e 0

	record_running 0.5 /tmp/app/chain.js
	expect_none wl_
	expect_said 'hint: .*V8 12.9 is not known.*--perf-basic-prof'
	known_chain --perf-basic-prof --interpreted-frames-native-stack --no-turbo-inlining
}
