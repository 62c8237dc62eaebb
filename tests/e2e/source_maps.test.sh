# shellcheck shell=bash
# TypeScript and minified code get their original names, files and lines.

MODULES=$RUNTIMES/npm/node_modules
ORIGINAL=';checkOut /tmp/app/cart.ts:25[^;]*;total /tmp/app/cart.ts:18[^;]*;weigh /tmp/app/cart.ts:9'

# bundle OUTPUT OPTION...
bundle() {
	[[ -d $MODULES/esbuild ]] || skip "esbuild is not installed: tools/install-deps test"
	"$MODULES/esbuild/bin/esbuild" /tmp/app/cart.ts --log-level=error --minify --outfile="$1" "${@:2}"
}

# Under Node 24's Maglev, inlined functions have no lines.
record_cart() {
	record -F 999 --split line -o out.pb.gz -- node --no-maglev "$@"
}

expect_original() {
	expect_some "$ORIGINAL" 50
	expect_share 90 'total [^;]* \[cart.ts:20\];weigh [^;]* \[cart.ts:13\]' 'total [^;]* \[cart.ts:[0-9]+\];weigh '
	expect_not_in messages 'warning|source map'
}

test_a_minified_module_with_its_map_beside_it() {
	use_node 22
	bundle 'my dist/a b.mjs' --sourcemap --format=esm
	record_cart 'my dist/a b.mjs' 0.4
	expect_original
	expect_none 'mjs:1:[0-9][0-9]'
}

test_a_perf_map_does_not_hide_the_source_map() {
	use_node 24
	bundle cart.js --sourcemap --format=cjs
	record_cart --no-opt --perf-basic-prof --interpreted-frames-native-stack cart.js 0.4
	expect_share 90 "$ORIGINAL" ';total '
}

test_tsx_with_its_maps_in_memory() {
	use_node 24
	[[ -d $MODULES/tsx ]] || skip "tsx is not installed: tools/install-deps test"
	record_cart --require "$MODULES/tsx/dist/cjs/index.cjs" /tmp/app/cart.ts 0.7
	expect_original
}

test_a_map_that_was_not_deployed_is_applied_later() {
	use_node 24
	bundle dist/cart.js --sourcemap --format=cjs
	mkdir maps other
	mv dist/cart.js.map maps
	record_cart dist/cart.js 0.4
	expect_said 'hint: .*dist/cart.js.map: No such file.*--source-maps'
	expect_none 'cart.ts'
	jitprof report out.pb.gz --source-maps maps --split line -o out.folded 2>messages
	expect_original

	bundle other/cart.js --sourcemap --format=cjs --banner:js='"use strict";' --footer:js=';'
	jitprof report out.pb.gz --source-maps other -o out.folded 2>messages
	expect_said 'warning: .*cart.js.map: it is stale'
	expect_none 'cart.ts'
}

test_a_stale_map_or_a_fifo_gives_the_generated_names() {
	use_node 24
	bundle cart.js --sourcemap --format=cjs
	sed -i '1s/^/var a0;/' cart.js
	record_cart cart.js 0.2
	expect_said 'warning: /tmp/work/cart.js keeps its generated names.*stale'
	expect_none 'cart.ts'
	rm cart.js.map
	mkfifo cart.js.map
	record_cart cart.js 0.2
	expect_said 'warning: .*cart.js.map: it is not a regular file'
	expect_some ';total /tmp/work/cart.js:1'
}

test_another_users_private_map_is_not_read() {
	use_node 24
	bundle cart.js --sourcemap --format=cjs
	chmod 600 cart.js.map
	record -F 999 -- setpriv --reuid "$NOBODY" --regid "$NOBODY" --clear-groups node cart.js 0.2
	expect_said 'warning: .*cart.js.map: it is private to another user'
	expect_none 'cart.ts'
}

has_two_profiles() {
	(($(find profiles -name '*.pb.gz' | wc -l) >= 2))
}

test_the_agent_applies_maps_in_every_profile() {
	local agent file
	use_node 24
	bundle cart.js --sourcemap=inline --format=cjs
	node cart.js 100 &
	TARGET=$!
	await has_used "$TARGET" 200
	mkdir profiles
	jitprof agent -p "$TARGET" -F 499 --dir profiles --interval 1s 2>messages &
	agent=$!
	await has_two_profiles
	kill "$agent"
	wait "$agent"
	kill_target
	for file in $(find profiles -name '*.pb.gz' | sort | sed -n 1,2p); do
		jitprof report "$file" -o out.folded 2>messages
		expect_some "$ORIGINAL" 5
		expect_none ';total /tmp/work/cart.js'
	done
}
