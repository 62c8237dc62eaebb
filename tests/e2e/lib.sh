# shellcheck shell=bash
# What the suites share. A test runs in a scratch directory, and fails at its first failing command.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
SYSTEM_PATH=$PATH:/usr/sbin:/sbin
RUNTIMES=${JITPROF_RUNTIMES:-/var/cache/jitprof-tests}
# shellcheck disable=SC2034 # The suites use these.
NOBODY=65534 FROM_MAIN='_start;__libc_start_main[^;]*;[^;]*;main'
# shellcheck disable=SC2034 # From glibc 2.41 on, further functions lie between read and the kernel.
IN_READ='.*read[^;]*(;[^;]*syscall_cancel[^;]*|;libc\.so\.6\+[^;]*)*'
unset SUDO_UID SUDO_GID SUDO_USER NODE_OPTIONS DEBUGINFOD_URLS

# The programs and workloads are copied into the new /tmp, where any user can reach them.
enter_scratch_directory() {
	cd "$ROOT" || return
	mount -t tmpfs -o mode=1777 scratch /tmp
	mkdir -m 777 /tmp/work
	mkdir -m 755 /tmp/bin /tmp/source
	cp "${BUILD:-build}"/jitprof "${BUILD:-build}"/workloads/* /tmp/bin
	cp -r tests/workloads /tmp/app
	chmod -R a+rX /tmp/bin /tmp/app
	# The checkout may itself be under the old /tmp.
	mount --no-canonicalize --bind . /tmp/source
	ROOT=/tmp/source
	PATH=/tmp/bin:$PATH:/usr/sbin:/sbin
	cd /tmp/work || return
}

fail() {
	echo "$*"
	if [[ -s messages ]]; then
		sed 's/^/said: /' messages
	fi
	if [[ -s out.folded ]]; then
		awk '{ print $NF, (length($0) > 700 ? substr($0, 1, 150) " ... " substr($0, length($0) - 550) : $0) }' \
			out.folded | sort -rn | sed -n 1,8p
	fi
	exit 1
}

skip() {
	echo "$*"
	exit 77
}

# Puts a runtime from tools/install-deps first in PATH.
use_runtime() {
	[[ -d $RUNTIMES/$1/bin ]] || skip "$1 is not installed: tools/install-deps needs micromamba for it"
	PATH=$RUNTIMES/$1/bin:$PATH
}

use_node() {
	use_runtime "node$1"
}

use_python() {
	use_runtime "python$1"
}

use_jdk() {
	PATH=/tmp/bin:$SYSTEM_PATH
	if [[ $1 == 17 ]]; then
		command -v javac >/dev/null || skip "Java is not installed"
	else
		use_runtime "jdk$1"
	fi
	echo "JDK $1"
}

compile_java() {
	javac -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -d . "/tmp/app/$1.java"
}

# The directory "dotnet" has version 10, and the compiler.
use_dotnet() {
	local name=dotnet${1-}
	use_runtime "${name%10}"
	DOTNET=$RUNTIMES/${name%10}/lib/dotnet
	PATH=$DOTNET:$PATH
}

# compile_csharp NAME [OPTION...]: makes name.dll for the version that is in use.
compile_csharp() {
	local framework=("$DOTNET"/shared/Microsoft.NETCore.App/*) sdk=$RUNTIMES/dotnet/lib/dotnet
	"$sdk"/dotnet "$sdk"/sdk/*/Roslyn/bincore/csc.dll -nologo -noconfig -optimize -unsafe -out:"${1,,}.dll" \
		-r:"${framework[0]}"/{System.{Private.CoreLib,Runtime},netstandard}.dll "${@:2}" "/tmp/app/$1.cs"
	printf '{"runtimeOptions":{"framework":{"name":"Microsoft.NETCore.App","version":"%s"}}}' "${framework[0]##*/}" \
		>"${1,,}.runtimeconfig.json"
}

# Records into out.folded and out.json, and keeps standard error in the file "messages".
record() {
	jitprof -o out.folded --stats out.json "$@" 2>messages || fail "jitprof exited with $?"
}

# Samples whose stack matches an extended regular expression; with a second one, both.
count() {
	FIRST=$1 SECOND=${2-} awk '{ n = $NF; sub(/ [0-9]+$/, "") }
		$0 ~ ENVIRON["FIRST"] && $0 ~ ENVIRON["SECOND"] { sum += n } END { printf "%.0f\n", sum }' out.folded
}

counter() {
	sed -n "s/.*\"$1\": \([0-9]*\).*/\1/p" out.json
}

# expect DESCRIPTION CONDITION, where the condition is arithmetic in awk.
expect() {
	awk "BEGIN { exit !($2) }" || fail "expected $1, but not $2"
	echo "$1: $2"
}

# expect_near DESCRIPTION VALUE WANTED PERCENT
expect_near() {
	expect "$1" "$2 >= $3 * (1 - $4 / 100) && $2 <= $3 * (1 + $4 / 100)"
}

# expect_share PERCENT PATTERN [AMONG]: of the samples that match AMONG, which must be 50 or more.
expect_share() {
	local all
	all=$(count "${3-}")
	expect "enough samples${3:+ in $3}" "$all >= 50"
	expect "$1% in $2" "$(count "$2" "${3-}") >= $all * $1 / 100"
}

expect_some() {
	expect "samples in $1" "$(count "$1") >= ${2:-20}"
}

expect_none() {
	(($(count '') > 0)) || fail "expected a profile without $1, but it is empty"
	expect "no sample in $1" "$(count "$1") == 0"
}

expect_in() {
	grep -qE -e "$2" "$1" || fail "expected $1 to match $2, but it has: $(head -c 2000 "$1")"
}

expect_not_in() {
	! grep -aqE -e "$2" "$1" || fail "expected $1 not to match $2"
}

expect_said() {
	expect_in messages "$1"
}

# expect_refusal STATUS PATTERN COMMAND...: it fails with that one line.
expect_refusal() {
	local status=0
	"${@:3}" 2>messages || status=$?
	expect "exit status $1" "$status == $1"
	expect "one line" "$(wc -l <messages) == 1"
	expect_said "$2"
}

# Waits, for a minute at most, until a command succeeds.
await() {
	local tries
	for ((tries = 0; tries < 3000; tries++)); do
		"$@" 2>/dev/null && return
		sleep 0.02
	done
	fail "timed out waiting for: $*"
}

cpu_milliseconds() {
	awk '{ print ($14 + $15) * 10 }' /proc/"$1"/stat
}

has_used() {
	(($(cpu_milliseconds "$1") >= $2))
}

# await_cpu_time PID MILLISECONDS: until it has used that much more.
await_cpu_time() {
	await has_used "$1" $(($(cpu_milliseconds "$1") + $2))
}

# start_with_input PROGRAM...: starts TARGET, whose standard input is descriptor 3.
start_with_input() {
	rm -f input said
	mkfifo input
	"$@" <input >said &
	TARGET=$!
	exec 3>input
	await grep -q started said
}

kill_target() {
	kill -KILL "$TARGET"
	wait "$TARGET" 2>/dev/null || true
}

# Whether the jitprof with this pid has started to sample.
is_sampling() {
	grep -qx jitprof-drain /proc/"$1"/task/*/comm
}

# Starts to record in the background. finish_recording stops it as SIGTERM would.
start_recording() {
	${NICENESS:+nice -n "$NICENESS"} jitprof -o out.folded --stats out.json "$@" 2>messages &
	RECORDER=$!
	await is_sampling "$RECORDER"
}

finish_recording() {
	kill -TERM "$RECORDER" 2>/dev/null || true
	wait "$RECORDER" || fail "jitprof exited with $?"
}

as_nobody() {
	setpriv --reuid "$NOBODY" --regid "$NOBODY" --clear-groups "$@"
}
