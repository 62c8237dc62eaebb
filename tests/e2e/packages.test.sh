# shellcheck shell=bash
# What is in tools/packaging.

PACKAGING=$ROOT/tools/packaging

# profile_node PREFIX
profile_node() {
	"$1/bin/jitprof" -o out.folded -- node /tmp/app/chain.js 1 2>messages
	expect_share 95 'wl_main [^;]*;wl_outer [^;]*;wl_middle ' 'wl_(leaf|native) '
	ls "$1"/{share/man/man1/jitprof.1*,share/bash-completion/completions/jitprof}
	expect_in "$1/lib/systemd/system/jitprof.service" "^ExecStart=$1/bin/jitprof agent"
}

# Changes to these directories then last only as long as the test.
make_private() {
	local directory
	for directory; do
		mkdir -p "upper$directory" "work$directory"
		mount -t overlay -o "lowerdir=$directory,upperdir=$PWD/upper$directory,workdir=$PWD/work$directory" \
			private "$directory"
	done
}

# Of what is committed. It is built without optimisation, to save a minute.
test_install_and_deb_from_a_fresh_clone() {
	use_runtime node24
	printf '[safe]\ndirectory = *\n' >gitconfig
	GIT_CONFIG_GLOBAL=$PWD/gitconfig git clone -q "$ROOT" clone 2>messages
	make -s -C clone -j "$(nproc)" BUILD=build CFLAGS=-O0 install PREFIX="$PWD/prefix"
	make -s -C clone BUILD=build CFLAGS=-O0 deb
	mv clone/build/jitprof_*.deb jitprof.deb
	rm -rf clone
	profile_node "$PWD/prefix"
	make -s -C "$ROOT" uninstall PREFIX="$PWD/prefix"
	expect "nothing left" "$(find prefix ! -type d | wc -l) == 0"

	dpkg-deb --field jitprof.deb Depends >depends
	expect_in depends 'libbpf.*libcurl'
	make_private /usr /etc /var/lib/dpkg
	# So that the package's scripts see no systemd, and nothing is logged.
	mount -t tmpfs private /run
	mount -t tmpfs private /var/log
	dpkg --no-triggers --install jitprof.deb
	profile_node /usr
	dpkg --no-triggers --purge jitprof
	[[ ! -e /usr/bin/jitprof ]] || fail "it is still installed"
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
	expect_share 95 'wl_main [^;]*;wl_outer [^;]*;wl_middle ' 'wl_(leaf|native) '
	expect_some ';listed'
	expect_some '_\[k\]$' 1
	expect_none '\[kernel\]'
	expect_not_in messages warning
}
