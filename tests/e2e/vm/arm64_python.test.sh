# shellcheck shell=bash
# tools/vm --arch arm64 --with python3 vm/arm64_python
# shellcheck source=tests/e2e/python.test.sh
source "$ROOT/tests/e2e/python.test.sh"

test_the_known_chain_and_its_lines() {
	test_known_chain_and_lines_on_python
}

test_waits_for_the_gil_and_for_io_differ() {
	expect_waits_told_apart
}
