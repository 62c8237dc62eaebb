# shellcheck shell=bash
# Lockdown lasts until the machine is off, so this suite must come last.
# shellcheck source=tests/e2e/vm/lib.sh
source "$ROOT/tests/e2e/vm/lib.sh"

test_only_confidentiality_stands_in_the_way() {
	mount -t securityfs none /sys/kernel/security
	echo integrity >/sys/kernel/security/lockdown
	record -F 499 -- fake_jit compile 0 hot run 0 200
	expect_whole_and_named hot
	echo confidentiality >/sys/kernel/security/lockdown
	umount /sys/kernel/security
	expect_refusal 1 'kernel lockdown .*lockdown=integrity' jitprof -- true
}
