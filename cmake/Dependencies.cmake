include(HeaderLibraries)

find_package(Threads REQUIRED)

if(MYNA_CPU_KERNELS)
  # Debian 12's Highway and cpp-httplib are too old.
  # Highway's own library is never linked: FFmpeg may load an older one that has the same soname.
  myna_header_library(
    highway_headers
    HEADER hwy/base.h
    VERSION_PATTERN "HWY_MAJOR ([0-9]+).*HWY_MINOR ([0-9]+).*HWY_PATCH ([0-9]+)"
    MINIMUM 1.3
    CONDA_PACKAGE libhwy=1.4.0
    REPOSITORY https://github.com/google/highway.git
    REVISION 2607d3b5b0113992fe84d3848859eae13b3b52c1) # 1.4.0
  target_compile_definitions(highway_headers INTERFACE HWY_HEADER_ONLY)
endif()

if(MYNA_KERNELS_ONLY)
  # Headers alone, so that a cross-compiler needs no library built for its target.
  add_library(fmt::fmt INTERFACE IMPORTED)
  target_compile_definitions(fmt::fmt INTERFACE FMT_HEADER_ONLY)
  return()
endif()

find_package(fmt REQUIRED)
myna_require_version(fmt ${fmt_VERSION})
find_package(nlohmann_json REQUIRED)
myna_require_version(nlohmann_json ${nlohmann_json_VERSION})
find_package(OpenSSL REQUIRED COMPONENTS Crypto SSL)
myna_require_version(OpenSSL ${OPENSSL_VERSION})
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(icu_formats REQUIRED icu-i18n)

if(NOT MYNA_ENGINE_ONLY)
  pkg_check_modules(document_libraries REQUIRED IMPORTED_TARGET icu-uc libcmark-gfm libxml-2.0 libzip)
endif()

if(MYNA_FUZZERS)
  return()
endif()

include(BuiltInWeights)

if(MYNA_ENGINE_ONLY)
  return()
endif()

pkg_check_modules(hwloc REQUIRED hwloc>=2.4)
find_package(CLI11 REQUIRED)
myna_require_version(CLI11 ${CLI11_VERSION})
find_package(CURL REQUIRED)
myna_require_version(libcurl ${CURL_VERSION_STRING})
set(ffmpeg_libraries libavfilter libavformat libavcodec libavutil libswresample)
list(TRANSFORM ffmpeg_libraries APPEND "${MYNA_FFMPEG_SUFFIX}")
pkg_check_modules(ffmpeg REQUIRED ${ffmpeg_libraries})
myna_require_ffmpeg_version("${ffmpeg_libavutil${MYNA_FFMPEG_SUFFIX}_INCLUDEDIR}")
pkg_check_modules(libedit REQUIRED IMPORTED_TARGET libedit)
pkg_check_modules(portaudio REQUIRED portaudio-2.0)
pkg_check_modules(speexdsp REQUIRED IMPORTED_TARGET speexdsp)

# The server overrides a private function of cpp-httplib, which any release may change, so only tested versions will do.
myna_header_library(
  httplib_headers
  HEADER httplib.h
  VERSION_PATTERN "CPPHTTPLIB_VERSION \"([0-9]+)\\.([0-9]+)\\.([0-9]+)"
  MINIMUM 0.43.2
  MAXIMUM 0.43.2
  CONDA_PACKAGE cpp-httplib=0.43.2
  REPOSITORY https://github.com/yhirose/cpp-httplib.git
  REVISION d412e98c62ebd1df432a595b1a015e56dab05022) # 0.43.2
target_compile_definitions(httplib_headers INTERFACE CPPHTTPLIB_OPENSSL_SUPPORT)
target_link_libraries(httplib_headers INTERFACE OpenSSL::SSL Threads::Threads)
add_library(httplib::httplib ALIAS httplib_headers)
