# shellcheck shell=bash
# tools/vm --arch arm64 --with erl vm/arm64_erlang
# shellcheck source=tests/e2e/erlang.test.sh
# shellcheck disable=SC2153 # lib.sh sets it.
source "$ROOT/tests/e2e/erlang.test.sh"

test_the_known_chain_its_lines_and_the_collector() {
	test_known_chain_lines_and_collector_on_erlang
}

test_a_deep_stack_is_whole() {
	test_deep_stack_is_whole_under_a_helper
}

test_a_wait_in_a_dirty_nif_has_its_callers() {
	test_wait_in_a_dirty_nif_has_its_callers_on_erlang
}
