include(FetchContent)

# A validator for find_path, which reads the arguments of myna_header_library.
function(myna_header_is_new_enough result folder)
  file(READ ${folder}/${arg_HEADER} text)
  if(NOT text MATCHES "${arg_VERSION_PATTERN}")
    set(${result} FALSE PARENT_SCOPE)
  elseif("${CMAKE_MATCH_1}.${CMAKE_MATCH_2}" VERSION_LESS arg_MINIMUM)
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
    VALIDATOR myna_header_is_new_enough
    NO_CACHE)
endmacro()

# Makes TARGET supply the headers of a library: those in .deps or installed elsewhere if they are at least version
# MINIMUM; or else those of CONDA_PACKAGE, where micromamba exists; or else those of REVISION in REPOSITORY.
# VERSION_PATTERN captures the major and minor version in HEADER.
function(myna_header_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "HEADER;VERSION_PATTERN;MINIMUM;CONDA_PACKAGE;REPOSITORY;REVISION" "")
  myna_find_headers()
  if(NOT header_folder)
    myna_install_conda_headers(${arg_CONDA_PACKAGE})
    myna_find_headers()
  endif()
  if(NOT header_folder)
    message(STATUS "No ${arg_HEADER} of version ${arg_MINIMUM} or newer is installed; fetching ${arg_REPOSITORY}")
    # SOURCE_SUBDIR names a folder without a CMakeLists.txt, so that the library's own build is left out.
    FetchContent_Declare(${target} GIT_REPOSITORY ${arg_REPOSITORY} GIT_TAG ${arg_REVISION} SOURCE_SUBDIR none)
    FetchContent_MakeAvailable(${target})
    set(header_folder ${${target}_SOURCE_DIR})
  endif()
  add_library(${target} INTERFACE)
  target_include_directories(${target} SYSTEM INTERFACE ${header_folder})
endfunction()
