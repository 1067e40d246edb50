# shellcheck shell=bash
# For scripts/wheel and scripts/gpu, which source this in the checkout's root.
#
# Debian's FFmpeg is under the GPL and loads over a hundred libraries, so programs that carry their libraries get
# their own build of the same source: every container, but only audio codecs, and only parts under the LGPL. The suffix
# keeps other Python packages from taking these libraries for a whole FFmpeg.
suffix=-myna
ffmpeg_version=$(dpkg-query --show --showformat '${source:Version}' libavformat-dev)
ffmpeg_options=(--build-suffix="$suffix" --enable-shared --disable-static --disable-autodetect --disable-debug
  --disable-programs --disable-doc --disable-avdevice --disable-swscale --disable-network
  --disable-everything --enable-demuxers --enable-parsers --enable-zlib --enable-libmp3lame --enable-libopus
  "--enable-encoder=aac,flac,libmp3lame,libopus,pcm_s16le" "--enable-muxer=adts,flac,ipod,mp3,ogg,pcm_s16le,wav"
  "--enable-filter=alimiter,ebur128")
ffmpeg=$(realpath -m .cache)/ffmpeg-$(sha256sum <<<"$ffmpeg_version ${ffmpeg_options[*]}" | head -c 12)

# Unpacks the source of the system's FFmpeg into $sources/ffmpeg, without changing apt's settings.
fetch_ffmpeg() (
  cd "$sources" || exit
  mkdir -p lists/partial
  apt-cache madison libavformat-dev | awk -F ' *[|] *' '{ split($3, at, " "); sub("/", " ", at[2]); print "deb-src", at[1], at[2] }' |
    sort -u >sources.list
  local apt=(apt-get -qq -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=-
    -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD")
  "${apt[@]}" update
  "${apt[@]}" source --download-only "ffmpeg=$ffmpeg_version"
  dpkg-source --extract --no-check ffmpeg_*.dsc ffmpeg >/dev/null # apt has checked the files against its signed lists.
)

# Builds it in the folder $ffmpeg, unless it is there.
build_ffmpeg() (
  [[ ! -e $ffmpeg/copyright ]] || return 0
  echo "myna: building FFmpeg $ffmpeg_version for audio alone, once" >&2
  scripts/setup wheel
  patchelf=$PWD/.cache/wheel/bin/patchelf
  sources=$(mktemp -d)
  trap 'rm -rf "$sources"' EXIT
  fetch_ffmpeg
  cd "$sources/ffmpeg" || exit
  local decoders
  decoders=$(sed -n '/audio codecs/,/subtitles/ s/.* ff_\(.*\)_decoder;/\1/p' libavcodec/allcodecs.c | paste -sd ,)
  ./configure --prefix="$ffmpeg" "${ffmpeg_options[@]}" --enable-decoder="$decoders" | grep '^License: LGPL'
  make --silent --jobs "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" install >/dev/null 2>make.log || { tail make.log && false; }
  # shellcheck disable=SC2016 # The loader expands it.
  find "$ffmpeg/lib" -type f -name '*.so.*' -exec "$patchelf" --set-rpath '$ORIGIN' {} +
  cp COPYING.LGPLv2.1 "$ffmpeg/copyright" # Last, since it also marks the build as complete.
)
