# shellcheck shell=bash
# What Node's functions and processes are called.

# Prints V8's names for the callers of spin, with the column and without.
judged_names() {
	tr ';' : <judge | sed -E 'p; s/:[0-9]+$//' | sort -u
}

# same_names_as_v8 NODE_ARGUMENT...
same_names_as_v8() {
	[[ $(node --v8-options) != *'--maglev '* ]] || set -- --no-maglev "$@"
	record -F 1999 --buffer 64m -- node --max-inlined-bytecode-size=0 "$@" /tmp/app/origins.js 0.8 >judge
	grep -oP '[^;]*(?=;spin )' out.folded | grep -vxE '\[jit\]|\[truncated\]|Builtin:.*' | sort -u >ours
	# V8 may have more, as it skips a caller when it samples spin's prologue.
	comm -23 ours <(judged_names) >unknown
	[[ ! -s unknown ]] || fail "Node $(node -v) with \"$*\" does not know these names: $(<unknown)"
	expect "every function" "$(wc -l <ours) == 42"
	expect_in ours '^e /tmp/work/bundle.js:1:27$'
	expect_in ours '^module.exports /tmp/work/bundle.js:1$'
}

test_names_are_those_of_v8s_profiler_on_node() {
	same_names_as_v8
}

test_names_under_ordinary_options() {
	use_runtime node24
	same_names_as_v8 --jitless --enable-source-maps --cpu-prof
	same_names_as_v8 --perf-basic-prof --interpreted-frames-native-stack
	NODE_COMPILE_CACHE=cache node /tmp/app/origins.js 0
	NODE_COMPILE_CACHE=cache same_names_as_v8 --no-opt --no-node-snapshot
}

test_names_from_a_snapshot() {
	use_runtime node24
	cat >entry.js <<-'END'
		function restored() { for (const end = process.cpuUsage().user + 3e5; process.cpuUsage().user < end;); }
		require('v8').startupSnapshot.setDeserializeMainFunction(restored);
	END
	node --snapshot-blob snap.blob --build-snapshot entry.js
	record -F 999 -- node --snapshot-blob snap.blob
	expect_some ';restored [^;]*entry.js:1(;|$)' 100
}

test_a_process_has_its_programs_name() {
	local spin='for (const end = process.cpuUsage().user + 2e5; process.cpuUsage().user < end;);'
	use_runtime node24
	record -F 999 -- node -e "$spin"
	expect_share 100 '^node;' '\[eval\]'
	ln -s "$(command -v node)" shop
	./shop -e "for (;;);" &
	await has_used $! 200
	record -F 999 -p $! -d 0.3
	kill $!
	expect_some '^shop;' 5
	expect_none '^MainThread'
	record -F 999 -- node -e "process.title = 'billing'; $spin"
	expect_some '^billing;' 100
}
