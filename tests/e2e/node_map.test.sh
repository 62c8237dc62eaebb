# shellcheck shell=bash
# Node with a perf map.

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
