# myna_require_version(NAME FOUND) stops configuring if the version FOUND is older than NAME's in oldest-versions.txt.
function(myna_require_version name found)
  file(STRINGS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/oldest-versions.txt row REGEX "^${name} ")
  string(REGEX MATCH " ([0-9.]+)" row "${row}")
  if(found VERSION_LESS CMAKE_MATCH_1)
    message(FATAL_ERROR "Myna needs ${name} ${CMAKE_MATCH_1} or newer, but found ${found}. See docs/building.md.")
  endif()
endfunction()

# pkg-config knows only the numbers of FFmpeg's libraries, so the release is read from a header. A build from git has no
# release number, and passes.
function(myna_require_ffmpeg_version include_folder)
  find_file(header libavutil/ffversion.h HINTS ${include_folder} NO_CACHE REQUIRED)
  file(STRINGS ${header} definition REGEX "define FFMPEG_VERSION")
  if(definition MATCHES "\"n?([0-9]+\\.[0-9.]+)")
    myna_require_version(FFmpeg ${CMAKE_MATCH_1})
  endif()
endfunction()

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  myna_require_version(GCC ${CMAKE_CXX_COMPILER_VERSION})
elseif(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  myna_require_version(Clang ${CMAKE_CXX_COMPILER_VERSION})
endif()
