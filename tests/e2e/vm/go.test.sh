# shellcheck shell=bash
# The checks of the go suite, on programs that `tools/vm --arch arm64` has built across.
# shellcheck source=tests/e2e/go.test.sh
source "$ROOT/tests/e2e/go.test.sh"

test_go_1_19_keeps_its_callers_on_other_stacks() {
	cp /usr/bin/switches-old switches
	expect_runtime_switches
	expect_cgo_switches
}

test_stripped_go_1_26_keeps_its_callers_on_other_stacks() {
	cp /usr/bin/switches-new switches
	expect_runtime_switches
	record_way 100 ./switches callback
	expect_share 95 "^switches;$WORK;.*;crosscall2;.*;crosscall2;.*;main.wl_leaf" wl_leaf
}

test_pure_go_keeps_its_callers_in_a_signal_handler() {
	cp /usr/bin/pure .
	expect_signals_in_pure_go
}
