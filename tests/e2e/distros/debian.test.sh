# shellcheck shell=bash
# In roots of Debian's releases, which tools/distros makes.

# shellcheck source=tests/e2e/agent_lib.sh
source "$ROOT/tests/e2e/agent_lib.sh"
# shellcheck source=tests/e2e/packages_lib.sh
source "$ROOT/tests/e2e/packages_lib.sh"

# enter_debian VERSION: mounts a copy on ./root, with this test's /tmp, runtimes and way to the mirror.
enter_debian() {
	local directory
	[[ -d $RUNTIMES/roots/$1 ]] || skip "there is no root of Debian $1: run tools/distros"
	make_private "$RUNTIMES/roots/$1" root
	mount_kernel_files root
	for directory in /dev /tmp "$RUNTIMES"; do
		mkdir -p "root$directory"
		mount --bind "$directory" "root$directory"
	done
	cp /etc/{hosts,resolv.conf} root/etc
	apt-config dump | grep -E '^Acquire::(https?::Proxy|Check-)' >root/etc/apt/apt.conf.d/host || true
}

inside() {
	chroot root env -C /tmp/work DEBIAN_FRONTEND=noninteractive "$@"
}

apt_install() {
	inside apt-get update -qq
	inside apt-get install -y -qq "$@" >installed 2>&1 || fail "$(tail installed)"
}

# expect_node_profile PROGRAM
expect_node_profile() {
	use_runtime node24
	inside "$1" -F 499 -o out.folded -- node /tmp/app/chain.js 2 2>messages
	expect_node_chain
	expect_not_in messages 'WARNING|CRITICAL'
}

try_tarball() {
	enter_debian "$1"
	unpack_tarball root/opt
	expect_node_profile /opt/jitprof
	expect_refusal 2 "HTTPS needs the host's libcurl: libcurl.so.4" \
		inside /opt/jitprof agent --push https://127.0.0.1:1 -- true
	apt_install --no-install-recommends libcurl4
	expect_https_push inside /opt/jitprof
}

test_the_tarball_in_debian_11() {
	try_tarball 11
}

test_the_tarball_in_debian_12() {
	try_tarball 12
}

test_the_tarball_in_debian_13() {
	try_tarball 13
}

expect_nothing_left() {
	find "upper$RUNTIMES/roots"/*/{etc,usr,var/lib} -name '*jitprof*' -o -name '*jitresolve*' >left
	expect_not_in left .
}

try_deb() {
	enter_debian "$1"
	pack deb
	apt_install ./jitprof_*.deb
	expect_node_profile /usr/bin/jitprof
	expect_https_push inside /usr/bin/jitprof
	inside sh -c 'ldd -r /usr/lib/*/libjitresolve.so && dpkg --verify jitprof' >faults
	expect_not_in faults 'not found|undefined|^(\?\?5|missing)'
	inside dpkg --purge jitprof
	expect_nothing_left
}

test_the_deb_in_debian_12() {
	try_deb 12
}

test_the_deb_in_debian_13() {
	try_deb 13
}

# Only the shell that its scripts need is unknown to rpm there.
test_the_rpm_installs_verifies_and_erases() {
	enter_debian 13
	pack rpm
	apt_install --no-install-recommends rpm
	inside rpm --checksig --nosignature jitprof-*.rpm
	inside rpm --query --requires --package jitprof-*.rpm | grep -v '^rpmlib(' | sort -u | diff - <(echo /bin/sh)
	inside rpm --install --nodeps jitprof-*.rpm
	inside rpm --verify --nodeps jitprof
	expect_node_profile /usr/bin/jitprof
	inside rpm --erase jitprof
	expect_nothing_left
}

test_a_fresh_clone_builds_and_runs_in_debian_13() {
	enter_debian 13
	printf '[safe]\ndirectory = *\n' >gitconfig
	GIT_CONFIG_GLOBAL=$PWD/gitconfig git clone -q "$ROOT" clone
	PATH=/usr/sbin:/usr/bin
	inside WERROR=-Werror clone/tools/demo >table 2>messages
	expect_in table 'demo\.js'
	inside clone/tools/install-deps packages
	inside make -s -C clone -j "$(nproc)" WERROR=-Werror check dist
	mkdir bare
	tar -xzf clone/build/jitprof-*.tar.gz -C bare --strip-components 1
	chroot bare /jitprof report - -f folded <clone/build/demo/demo.pb.gz >out.folded
	expect_some 'demo\.js'
}
