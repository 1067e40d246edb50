# The engine's and the tests' dependencies, from the folder MYNA_CARRIED that `scripts/gpu prepare` fills.

# myna_carried_library(TARGET FILE_PATTERN [DEPENDENCY...])
function(myna_carried_library target pattern)
  file(GLOB file ${MYNA_CARRIED}/lib/${pattern})
  if(NOT file)
    message(FATAL_ERROR "${MYNA_CARRIED} lacks lib/${pattern}. Run scripts/gpu prepare")
  endif()
  add_library(${target} UNKNOWN IMPORTED)
  target_include_directories(${target} INTERFACE ${MYNA_CARRIED}/include)
  set_target_properties(${target} PROPERTIES IMPORTED_LOCATION ${file} INTERFACE_LINK_LIBRARIES "${ARGN}")
endfunction()

myna_carried_library(fmt::fmt libfmt.so.*)
myna_carried_library(ZLIB::ZLIB libz.so.*)
myna_carried_library(PkgConfig::pcre2 libpcre2-8.so.*)
myna_carried_library(PkgConfig::utf8proc libutf8proc.so.*)
myna_carried_library(GTest::gtest libgtest.a Threads::Threads)
myna_carried_library(GTest::gmock libgmock.a GTest::gtest)
myna_carried_library(GTest::gtest_main libgtest_main.a GTest::gtest)
target_compile_definitions(fmt::fmt INTERFACE FMT_SHARED)

add_library(nlohmann_json::nlohmann_json INTERFACE IMPORTED)
target_include_directories(nlohmann_json::nlohmann_json INTERFACE ${MYNA_CARRIED}/include)

set(MYNA_SILERO_WEIGHTS ${MYNA_CARRIED}/silero.safetensors)
