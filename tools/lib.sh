# shellcheck shell=bash
# What the tools share. They run from the top of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

require_root() {
	if ((EUID != 0)); then
		echo "Sampling takes root: run sudo $0" >&2
		exit 1
	fi
}

# Under sudo, what is built stays the invoking user's.
build() {
	local status=0
	make -s -j"$(nproc)" "$@" || status=$?
	[[ -z ${SUDO_UID-} ]] || chown -R "$SUDO_UID:${SUDO_GID-}" build
	return "$status"
}
