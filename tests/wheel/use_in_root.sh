#!/usr/bin/env bash
# Run by .ci/wheel inside a bare root of Debian, in a folder that holds the wheel and the recordings.
set -euo pipefail
cd "$(dirname "$0")"

install_packages() { DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >/dev/null; }

# Usage: fails_with TEXT COMMAND...
fails_with() {
  if "${@:2}" 2>error; then exit 1; fi
  cat error
  grep -qF "$1" error
}

apt-get update -qq
install_packages ca-certificates python3-venv
python3 -m venv /opt/venv
PATH=/opt/venv/bin:$PATH
pip install --quiet ./myna-*.whl
grep PRETTY_NAME /etc/os-release
python --version
du -shc /opt/venv/lib/*/site-packages/myna{,.libs}
if ldconfig -p | grep -E 'libavcodec|libcurl|libfmt|libespeak|libportaudio'; then exit 1; fi

echo "-- Python downloads a model and transcribes"
python -c "import myna; print(myna.Transcriber('tiny').transcribe('cards.mp4').text)" | grep -i "of spades"
myna-ray transcribe --help >/dev/null # This needs no Ray.

echo "-- the program reads the audio of films"
for film in cards.{ts,webm}; do myna transcribe -m tiny "$film" | grep -i "of spades"; done

echo "-- it downloads where the certificates lie as they do on Fedora"
install -D /etc/ssl/certs/ca-certificates.crt /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem
mv /etc/ssl/certs /etc/ssl/hidden
myna models pull en_US-ljspeech-medium
mv /etc/ssl/hidden /etc/ssl/certs

echo "-- it names the system's libraries that it lacks"
sentence="Good morning, and welcome to the station."
fails_with libespeak-ng1 myna speak -m en_US-ljspeech-medium "$sentence" -o speech.wav
fails_with libportaudio2 myna listen --list-microphones

echo "-- with espeak-ng it speaks, in each format"
install_packages libespeak-ng1
for speech in speech.{wav,mp3,opus,aac,flac}; do
  myna speak -m en_US-ljspeech-medium "$sentence" -o "$speech"
  myna transcribe -m tiny "$speech" | grep -i "welcome to the"
done
