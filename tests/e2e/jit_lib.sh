# shellcheck shell=bash
# What the suites that record many fake_jit processes share.

IN_JIT="$FROM_MAIN;.*run"

record_all() {
	start_recording -a -F 999 "$@"
}

# expect_named PROCESS NAME: all of the process's generated code has this name, on a whole stack.
expect_named() {
	expect_share 100 "^$1;$IN_JIT;$2(;|\$)" "^$1;(.*;run;([a-z]+_code|\[jit\])|\[truncated\];([a-z]+_code|\[jit\]))"
}

expect_unnamed() {
	expect_named "$1" '\[jit\]'
}

# A line for the code in a slot of fake_jit.
map_line() {
	printf '%x 40 %s\n' $((0x10000000 + $1 * 0x100)) "$2"
}

# A root directory with /fake_jit, its libraries and an empty /tmp.
make_root() {
	mkdir -p "$1/tmp"
	cp /tmp/bin/fake_jit "$1"
	LD_TRACE_LOADED_OBJECTS=1 fake_jit | awk '{ for (i = 1; i <= NF; i++) if ($i ~ /^\//) print $i }' |
		while read -r library; do
			mkdir -p "$1${library%/*}"
			cp "$library" "$1$library"
		done
}
