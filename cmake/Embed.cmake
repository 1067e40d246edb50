# myna_embed(TARGET FILE SYMBOL) gives TARGET the header "embedded/SYMBOL.h", in which myna::embedded::SYMBOL() returns
# the bytes of FILE, aligned to 64.
function(myna_embed target file symbol)
  cmake_path(ABSOLUTE_PATH file)
  set(root ${CMAKE_CURRENT_BINARY_DIR}/generated)
  set(source ${root}/embedded/${symbol}.cpp)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embedded.h.in ${root}/embedded/${symbol}.h @ONLY)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embedded.cpp.in ${source} @ONLY)
  set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES OBJECT_DEPENDS ${file})
  target_sources(${target} PRIVATE ${source})
  target_include_directories(${target} PUBLIC ${root})
endfunction()
