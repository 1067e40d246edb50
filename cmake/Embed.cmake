# myna_embed(TARGET FILE SYMBOL) gives TARGET the header "embedded/SYMBOL.h", in which myna::embedded::SYMBOL() returns
# the bytes of FILE, aligned to 64.
function(myna_embed target file symbol)
  cmake_path(ABSOLUTE_PATH file)
  set(root ${CMAKE_CURRENT_BINARY_DIR}/generated)
  set(source ${root}/embedded/${symbol}.cpp)
  # A compiler cache may not see what the assembler reads, so the source changes whenever the file does.
  file(SHA256 ${file} digest)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embedded.h.in ${root}/embedded/${symbol}.h @ONLY)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embedded.cpp.in ${source} @ONLY)
  target_sources(${target} PRIVATE ${source})
  target_include_directories(${target} PUBLIC ${root})
endfunction()
