# shellcheck shell=bash
# Debian's Node, whose builtins have no names, at rates that an emulated processor can bear:
# tools/vm --arch arm64 --with node vm/arm64_node
# shellcheck source=tests/e2e/node.test.sh
source "$ROOT/tests/e2e/node.test.sh"

FROM_START='^[^;]*;_start;__libc_start_main[^;]*;[^;]*;node::Start;.*'

# Node takes about a second to start here.
record_warm() {
	"$@" 200 &
	TARGET=$!
	await has_used "$TARGET" 1300
	record -F 499 -d 2.5 -p "$TARGET" ${SPLIT:+--split "$SPLIT"}
	kill_target
	cat messages
}

test_the_known_chain() {
	record_warm node /tmp/app/chain.js
	expect_share 99 "$FROM_START;$CHAIN;wl_(leaf /tmp/app/chain.js:4|native /tmp/app/chain.js:10)" ';wl_leaf |;wl_native '
	expect_whole_and_named
}

test_prologues_and_epilogues() {
	local flat=(--no-maglev-inlining)
	[[ $(node --version) != v18.* ]] || flat=()
	SPLIT=tier record_warm node --no-turbo-inlining "${flat[@]}" /tmp/app/calls.js
	expect "no caller skipped or invented" "$(misplaced_calls) == 0"
	expect_share 99 "$FROM_START;run /tmp/app/calls.js:14" 'calls.js:([3-9]|1[0-9]) '
	expect_some ';t_a_a [^;]* \[(maglev|turbofan)\]'
	expect_whole_and_named
}

test_a_synchronous_read() {
	start_with_input node /tmp/app/reads.js
	record -e wall -d 0.8 -p "$TARGET"
	kill_target
	expect_share 100 "$FROM_START;serve /tmp/app/reads.js:6;step /tmp/app/reads.js:7;readByte /tmp/app/reads.js:4;readSync node:fs:" ';uv_fs_read'
}

# Under emulation, some 50 MB are allocated before the uprobes are in place.
test_allocations() {
	start_with_input node /tmp/app/allocate.js 1000
	start_recording -e alloc -p "$TARGET"
	echo >&3
	await grep -q allocated said
	finish_recording
	kill_target
	expect_near "the runtime's own count" "$(count '')" "$(sed -n 's/allocated //p' said)" 10
	expect_share 90 "$FROM_START;(often|seldom) .*;Point\$"
}
