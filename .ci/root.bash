# shellcheck shell=bash disable=SC2034 # The scripts that source this use its variables.
# Sourced by the checks that run in another release of Debian. debootstrap makes its root, and buildah runs commands
# there with chroot, so neither a container engine nor a registry is needed. All is kept in .cache/roots.

if ((EUID != 0)); then
  echo "$0 must run as root, for debootstrap and chroot" >&2
  exit 1
fi

roots=$PWD/.cache/roots
mkdir -p "$roots/tmp"
# buildah keeps the Dockerfile's cache mounts in TMPDIR.
buildah=(env TMPDIR="$roots/tmp" BUILDAH_ISOLATION=chroot buildah --root "$roots/images" --runroot "$roots/run")

# The settings with which this machine reaches the hub and its proxy. Those for certificates stay out on purpose.
mapfile -t hub_variables < <(env | sed -nE 's/^(HF_ENDPOINT|HF_HUB_[A-Z]+_TIMEOUT|(https?|no)_proxy)=/--env=&/Ip')

# Usage: make_base RELEASE
# Makes the image localhost/debian:RELEASE, if it does not exist.
make_base() {
  "${buildah[@]}" inspect --type image "localhost/debian:$1" &>/dev/null && return
  echo "-- making a root of Debian $1"
  local container root
  container=$("${buildah[@]}" from scratch)
  root=$("${buildah[@]}" mount "$container")
  debootstrap --variant=minbase "$1" "$root" >/dev/null
  rm -rf "$root"/var/cache/apt/archives/*.deb "$root"/var/lib/apt/lists/*
  # The root will trust the authorities that this machine's owner added, such as that of a proxy.
  cp -r --parents /usr/local/share/ca-certificates "$root"
  "${buildah[@]}" commit --quiet --rm "$container" "localhost/debian:$1" >/dev/null
}
