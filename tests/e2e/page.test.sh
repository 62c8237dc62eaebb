# shellcheck shell=bash
# The page: its model under Node, and all of it in one run of Chromium.

run_node_tests() {
	HOME=/tmp/work node --test-reporter=spec "$ROOT/tests/$1" || fail "some of $1 failed"
}

test_model() {
	use_runtime node24
	run_node_tests page/model.test.mjs
}

test_in_chromium() {
	use_runtime node24
	jitprof -F 999 -o stall.pb.gz -- node /tmp/app/one_stall.js >stalled 2>messages
	jitprof --asm -o chain.pb.gz -- node --no-turbo-inlining /tmp/app/chain.js 1.5 2>messages
	jitprof -e wall -o wall.pb.gz -- node -e 'setTimeout(() => {}, 300)' 2>messages
	cp "$ROOT/tests/saved/version-1.pb.gz" "$ROOT/tests/saved/version-1-heap.pb.gz" .
	run_node_tests e2e/browser/page.test.mjs
}
