# shellcheck shell=bash
# A rate that is too high for a stack's depth is lowered, and the weights stay right.

# The program measures its own two parts, so a busy machine does not move the target.
test_deep_stacks_get_fewer_samples_that_weigh_more() {
	use_runtime node24
	record -F 9999 -- node --no-turbo-inlining --no-maglev-inlining /tmp/app/depths.js 1000 30 >slowdown
	expect_said 'note: 9999 Hz was too fast for stacks of this depth, so only [0-9]+% of the samples were taken'
	expect_near "the deep part's share" "$(count ';wl_deep ')" "$(count ';wl_shallow ') * (1 + $(<slowdown) / 100)" 15
	expect "nothing lost" "$(counter lost) == 0"
}

test_bun_loses_nothing_with_the_default_buffer() {
	use_runtime bun
	record -d 1.5 -- bun /tmp/app/chain.js 100
	expect_some ';wl_' 100
	expect "nothing lost" "$(counter lost) == 0"
}
