# shellcheck shell=bash
# tools/vm --arch arm64 --with php vm/arm64_php
# shellcheck source=tests/e2e/php.test.sh
source "$ROOT/tests/e2e/php.test.sh"

OPCACHE=(-d opcache.enable_cli=1 -d opcache.file_update_protection=0 -d zend_extension=opcache)
VERSION=82

test_stacks_are_those_of_debug_backtrace() {
	test_stacks_are_those_of_debug_backtrace_on_php
}

test_no_stack_is_wrong_between_calls() {
	test_no_stack_is_wrong_between_calls_on_php
}
