include_guard()
include(FetchContent)

# A validator for find_path, which reads the arguments of myna_header_library.
function(myna_header_has_version result folder)
  file(READ ${folder}/${arg_HEADER} text)
  string(REGEX MATCH "${arg_VERSION_PATTERN}" match "${text}")
  set(version ${CMAKE_MATCH_1}.${CMAKE_MATCH_2}.${CMAKE_MATCH_3})
  if(NOT match OR version VERSION_LESS arg_MINIMUM OR (arg_MAXIMUM AND version VERSION_GREATER arg_MAXIMUM))
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

# Only the headers are kept, so that .deps cannot stand in for any library of the system.
function(myna_install_conda_headers package)
  message(STATUS "Putting the headers of conda-forge's ${package} in .deps")
  set(prefix ${PROJECT_BINARY_DIR}/conda)
  execute_process(COMMAND micromamba create --yes --quiet --no-deps --override-channels --channel conda-forge --prefix
                          ${prefix} ${package} RESULT_VARIABLE failed)
  if(failed)
    message(STATUS "micromamba cannot install it: ${failed}")
  else()
    file(COPY ${prefix}/include DESTINATION ${PROJECT_SOURCE_DIR}/.deps)
  endif()
  file(REMOVE_RECURSE ${prefix})
endfunction()

macro(myna_find_headers)
  find_path(
    header_folder ${arg_HEADER}
    HINTS ${PROJECT_SOURCE_DIR}/.deps/include
    VALIDATOR myna_header_has_version
    NO_CACHE)
endmacro()

# Makes TARGET supply the headers of a library: those in .deps or installed elsewhere, if their version is from MINIMUM
# to the optional MAXIMUM; or else those of CONDA_PACKAGE, where micromamba exists; or else those of REVISION in
# REPOSITORY. VERSION_PATTERN captures up to three numbers of the version in HEADER.
function(myna_header_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "HEADER;VERSION_PATTERN;MINIMUM;MAXIMUM;CONDA_PACKAGE;REPOSITORY;REVISION" "")
  myna_find_headers()
  if(NOT header_folder)
    myna_install_conda_headers(${arg_CONDA_PACKAGE})
    myna_find_headers()
  endif()
  if(NOT header_folder)
    message(STATUS "No ${arg_HEADER} of a suitable version is installed; fetching ${arg_REPOSITORY}")
    # SOURCE_SUBDIR names a folder without a CMakeLists.txt, so that the library's own build is left out.
    FetchContent_Declare(${target} GIT_REPOSITORY ${arg_REPOSITORY} GIT_TAG ${arg_REVISION} SOURCE_SUBDIR none)
    FetchContent_MakeAvailable(${target})
    set(header_folder ${${target}_SOURCE_DIR})
    if(IS_DIRECTORY ${header_folder}/include)
      string(APPEND header_folder /include)
    endif()
  endif()
  add_library(${target} INTERFACE)
  target_include_directories(${target} SYSTEM INTERFACE ${header_folder})
  if(arg_MAXIMUM)
    # A copy that was passed over may lie beside another library's headers, and so come first among the system folders.
    # The compiler searches ordinary folders before those, so one of them gets a header that names the chosen copy.
    set(folder ${PROJECT_BINARY_DIR}/${target})
    set(chosen ${header_folder}/${arg_HEADER})
    file(CONFIGURE OUTPUT ${folder}/${arg_HEADER} CONTENT "#pragma GCC system_header\n#include \"${chosen}\"\n")
    target_include_directories(${target} INTERFACE ${folder})
  endif()
endfunction()
