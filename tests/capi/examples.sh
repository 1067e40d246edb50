#!/usr/bin/env bash
# Usage: examples.sh CMAKE BUILD EXAMPLES [FLAG...]
# Installs the build and moves it. Then builds the examples against it, with CMake and with pkg-config, and runs them.
set -euo pipefail
cmake=$1 build=$2 examples=$3
flags=(-std=c99 -Wall -Wextra -Wpedantic -Werror "${@:4}")

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export HF_HUB_OFFLINE=1

"$cmake" --install "$build" --component main --prefix "$scratch/installed"
mv installed moved

"$cmake" -S "$examples" -B . -G Ninja -DCMAKE_PREFIX_PATH="$scratch/moved" -DCMAKE_C_FLAGS="${flags[*]}"
"$cmake" --build .
ldd transcribe | grep -F "$scratch/moved/"

./speak "Good morning, and welcome to the station." speech.wav
./transcribe tiny speech.wav | grep -i "welcome to the"
tail -c +45 /usr/share/pocketsphinx/test/data/cards/005.wav | ./listen tiny | grep -i "of spades"
./chat HuggingFaceTB/SmolLM2-135M-Instruct '[{"role": "user", "content": "What is the capital of France?"}]' | grep Paris

PKG_CONFIG_PATH=$(dirname "$(find "$scratch/moved" -name myna.pc)")
export PKG_CONFIG_PATH
read -ra package <<<"$(pkg-config --cflags --libs myna)"
cc "${flags[@]}" "$examples/transcribe.c" "${package[@]}" -Wl,-rpath,"$(pkg-config --variable libdir myna)" -o plain
if ./plain tiny absent.wav 2>error; then exit 1; fi
grep "absent.wav: No such file" error
