# shellcheck shell=bash
# tools/vm --arch arm64 --with ruby vm/arm64_ruby
# shellcheck source=tests/e2e/ruby.test.sh
source "$ROOT/tests/e2e/ruby.test.sh"

test_the_known_chain_and_its_lines() {
	test_known_chain_and_lines_on_ruby
}

test_waits_for_the_gvl_and_for_io_differ() {
	test_waits_for_the_gvl_and_for_io_differ_on_ruby
}
