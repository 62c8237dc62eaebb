# shellcheck shell=bash
# Node with a perf map.

NODE_ROOT='_start;__libc_start_main[^;]*;[^;]*;node::Start;.*;node::LoadEnvironment;.*;Builtin:JSEntry;.*'
CHAIN='wl_main /tmp/app/chain.js:22;wl_outer /tmp/app/chain.js:18;wl_middle /tmp/app/chain.js:14'

test_chain_with_a_leaf_in_libc() {
	node --perf-basic-prof --no-turbo-inlining /tmp/app/chain.js 100 &
	await grep -q '\*wl_outer' /tmp/perf-$!.map
	record -p $! -d 3 -F 999
	expect_share 99 "^node;$NODE_ROOT;$CHAIN;wl_native /tmp/app/chain.js:10;.*(libc.so.6\+0x|memset)" \
		'[fF]ill.*;(libc.so.6\+0x|[_a-z]*memset)'
	expect_share 99 "^node;$NODE_ROOT;$CHAIN;wl_leaf /tmp/app/chain.js:4" wl_leaf
	expect "99% whole" "$(counter truncated) <= $(counter samples) / 100"
}

test_split_by_tier() {
	record --split tier,kind -- node --perf-basic-prof --no-turbo-inlining /tmp/app/chain.js 1
	expect_some ';wl_leaf /tmp/app/chain.js:4 \[turbofan\]_\[j\]$'
}

test_churn_under_forced_gc() {
	record -- node --perf-basic-prof --expose-gc --no-turbo-inlining /tmp/app/churn.js 4
	local m right=''
	for m in 0 1 2 3 4 5 6 7; do
		right+="${right:+|};call_${m}[^;]*;(Builtin:[^;]*;)*gen_${m}_"
	done
	expect_share 99 "$right" ';call_[0-7].*;gen_'
	expect "addresses to have been reused" \
		"$(awk '/[*^]gen_/ && seen[$1]++ { n++ } END { print n + 0 }' /tmp/perf-*.map) > 100"
}
