# shellcheck shell=bash
# What is in tools/packaging.

# shellcheck source=tests/e2e/agent_lib.sh
source "$ROOT/tests/e2e/agent_lib.sh"
# shellcheck source=tests/e2e/packages_lib.sh
source "$ROOT/tests/e2e/packages_lib.sh"

PACKAGING=$ROOT/tools/packaging

# profile_node PREFIX
profile_node() {
	"$1/bin/jitprof" -o out.folded -- node /tmp/app/chain.js 1 2>messages
	expect_node_chain
	ls "$1"/{share/man/man1/jitprof.1*,share/bash-completion/completions/jitprof}
	expect_in "$1/lib/systemd/system/jitprof.service" "^ExecStart=$1/bin/jitprof agent"
}

test_install_and_uninstall() {
	use_runtime node24
	make -s -C "$ROOT" install PREFIX="$PWD/prefix"
	profile_node "$PWD/prefix"
	make -s -C "$ROOT" uninstall PREFIX="$PWD/prefix"
	expect "nothing left" "$(find prefix ! -type d | wc -l) == 0"
}

in_bare_root() {
	env -i "$(command -v chroot)" bare /jitprof "$@"
}

# Starts TARGET outside of the root, which has only the program, /proc and /sys.
start_beside_bare_root() {
	use_runtime node24
	unpack_tarball bare
	mount_kernel_files bare
	node /tmp/app/chain.js 1000 &
	TARGET=$!
	await_cpu_time "$TARGET" 300
}

test_the_tarball_records_and_reports_in_a_bare_root() {
	start_beside_bare_root
	env -i "$(command -v chroot)" bare /jitprof -p "$TARGET" -F 999 --asm -o /saved.pb.gz -o /page.html 2>messages &
	RECORDER=$!
	await is_sampling "$RECORDER"
	await_cpu_time "$TARGET" 500
	finish_recording
	expect_not_in messages 'warning|WARNING|CRITICAL'
	in_bare_root report /saved.pb.gz --since +0s -f folded >out.folded
	expect_node_chain
	in_bare_root report /saved.pb.gz -f asm >listing
	expect_in listing '\b(mov|ldr)\b'
	expect_in bare/page.html '</script>$'

	mkfifo keys
	TERM=unheard-of script -qefc "chroot bare /jitprof top -F 499 -p $TARGET" screen <keys >/dev/null &
	exec 3>keys
	# Rare leaves in the kernel can push a caller off the screen.
	await grep -aq wl_leaf screen
	printf q >&3
	wait $!
}

test_the_tarball_pushes_from_a_bare_root_and_says_that_https_needs_libcurl() {
	start_beside_bare_root
	start_server
	env -i "$(command -v chroot)" bare /jitprof agent -p "$TARGET" "${QUICKLY[@]}" --push "${URL/127.0.0.1/localhost}" 2>messages &
	AGENT=$!
	await grep -rq 'wl_outer.*wl_middle' server/stored
	stop_agent
	expect_not_in messages 'WARNING|CRITICAL'
	expect_refusal 2 "HTTPS needs the host's libcurl" in_bare_root agent -p "$TARGET" --push "${URL/http/https}"
	kill_target
	rm -r server
	expect_https_push bare/jitprof
}

# The module would end the program. Its name comes first for both users and hosts.
test_the_static_program_loads_no_module_of_the_host() {
	unpack_tarball bare
	mount_kernel_files bare
	mkdir bare/etc bare/lib
	printf '%s: other files\n' hosts passwd group >bare/etc/nsswitch.conf
	echo '127.0.0.1 server.test' >bare/etc/hosts
	echo '__attribute__((constructor)) void start(void) { __builtin_trap(); }' |
		cc -shared -nostdlib -o bare/lib/libnss_other.so.2 -xc -
	start_server
	start_jit app
	env -i "$(command -v chroot)" bare /jitprof agent -p "$JIT" "${QUICKLY[@]}" --push "${URL/127.0.0.1/server.test}" 2>messages &
	AGENT=$!
	await_requests ^200
	stop_agent
}

test_the_packages_hold_the_tarballs_program_and_the_deb_purges_cleanly() {
	local directory
	use_runtime node24
	unpack_tarball bare
	pack deb rpm
	rpm --dbpath "$PWD/db" --checksig --nosignature jitprof-*.rpm
	rpm2cpio jitprof-*.rpm | cpio -i --quiet --to-stdout ./usr/bin/jitprof | cmp - bare/jitprof
	for directory in /usr /etc /var/lib; do
		make_private "$directory"
	done
	# So that the package's scripts see no systemd, and nothing is logged.
	mount -t tmpfs private /run
	mount -t tmpfs private /var/log
	dpkg --no-triggers --path-include '*' --install jitprof_*.deb
	cmp /usr/bin/jitprof bare/jitprof
	expect_in /usr/share/doc/jitprof/copyright '^======== elfutils '
	expect_in /usr/share/doc/jitprof/copyright 'GNU LESSER GENERAL PUBLIC LICENSE'
	profile_node /usr
	install -D out.folded /var/lib/jitprof/.spool/waiting
	dpkg --no-triggers --remove jitprof
	ls /etc/default/jitprof /var/lib/jitprof/.spool
	dpkg --no-triggers --purge jitprof
	find upper -name '*jitprof*' -o -name '*jitresolve*' >left
	expect_not_in left .
}

# complete_line WORD...: what bash would offer for the last one.
complete_line() {
	local COMP_WORDS=(jitprof "$@") COMP_CWORD=$#
	_jitprof
	printf '%s\n' "${COMPREPLY[@]}"
}

# choices_of OPTION: as jitprof lists them when it is given a wrong one.
choices_of() {
	{ jitprof "$1" wrong 2>&1 || true; } | sed -n 's/.*choose from \([^;]*\).*/\1/p' | tr -d ,
}

test_man_page_and_completion_have_every_option() {
	local command option value
	# shellcheck source=tools/packaging/completion.bash.in
	source "$ROOT/build/completion.bash"
	groff -man -ww -Tascii -P-cbou -rLL=300n "$ROOT/build/jitprof.1" >manual 2>messages
	expect_not_in messages .
	for command in top agent report diff resolve doctor; do
		[[ $(complete_line "${command:0:3}") == "$command" ]] || fail "$command is not offered"
		for option in $(complete_line $command -); do
			jitprof $command "$option" --wrong --wrong >/dev/null 2>messages || true
			expect_not_in messages "unknown option $option(;|\$)"
			printf '%s\n' "$option" >>offered
		done
	done
	jitprof --help | grep -oE '[ [(]--?[a-zA-Z][a-z-]*' | cut -c 2- | sort -u >options
	expect "the options of --help" "$(wc -l <options) > 40"
	while read -r option; do
		expect_in manual "^ {7}(-., )?$option(,| |\$)"
		expect_in offered "^$option\$"
	done <options
	for option in --event --format --split --unwind; do
		complete_line $option '' >offered
		expect "choices for $option" "$(choices_of $option | wc -w) >= 2"
		for value in $(choices_of $option); do
			expect_in offered "^$value\$"
		done
	done
	complete_line --split = pid,thr >offered
	expect_in offered '^pid,thread$'
}

setting() {
	sed -n "s/^$1=//p" "$PACKAGING/jitprof.service.in"
}

test_the_unit_is_valid() {
	sed 's|@PREFIX@|/tmp|' "$PACKAGING/jitprof.service.in" >jitprof.service
	systemd-analyze verify --man=no --recursive-errors=no ./jitprof.service 2>messages
	expect_not_in messages jitprof.service
	expect "an end to restarts, even if each start takes a minute" \
		"$(setting StartLimitBurst) * ($(setting RestartSec) + 60) < $(setting StartLimitIntervalSec)"
}

# With its command and capabilities, and its own /tmp, on another user's Node and perf map.
test_the_units_privileges_suffice() {
	local capabilities command agent
	use_runtime node24
	capabilities=$(setting CapabilityBoundingSet | tr 'A-Z ' a-z, | sed 's/cap_/+/g')
	read -ra command < <(setting ExecStart | sed 's|@PREFIX@/bin|/mnt|; s|\$.*|-F 499|')
	mount -t tmpfs private /var/lib
	mkdir -m 700 /var/lib/jitprof
	unshare --mount sh -c 'mount --bind /tmp/bin /mnt && mount -t tmpfs private /tmp && cd / && exec "$@"' sh \
		setpriv --no-new-privs --bounding-set "-all,$capabilities" "${command[@]}" 2>messages &
	agent=$!
	await is_sampling $agent
	umask 077
	as_nobody node /tmp/app/chain.js 1.5
	as_nobody fake_jit compile 0 listed run 0 300
	kill -TERM $agent
	wait $agent
	jitprof report /var/lib/jitprof --split kind -o out.folded 2>/dev/null
	expect_node_chain
	expect_some ';listed'
	expect_some '_\[k\]$' 1
	expect_none '\[kernel\]'
	expect_not_in messages warning
}
