# Each shader becomes a list of numbers, which one generated source includes.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(arrays "")
set(entries "")
set(lists "")
macro(add_shader name source)
  add_custom_command(
    OUTPUT ${generated}/${name}.inc
    COMMAND ${MYNA_GLSLC} --target-env=vulkan1.2 -mfmt=num -I ${CMAKE_CURRENT_SOURCE_DIR}/shaders ${ARGN} -MD -MF
            ${generated}/${name}.d -o ${generated}/${name}.inc ${source}
    DEPENDS ${source}
    DEPFILE ${generated}/${name}.d
    COMMENT "Compiling the shader ${name}")
  string(APPEND arrays "const std::uint32_t code_of_${name}[] = {\n#include \"${name}.inc\"\n};\n")
  string(APPEND entries "{\"${name}\", code_of_${name}},\n")
  list(APPEND lists ${generated}/${name}.inc)
endmacro()

file(GLOB shaders CONFIGURE_DEPENDS shaders/*/*.comp)
foreach(source IN LISTS shaders)
  cmake_path(GET source STEM name)
  if(glslc_knows_GL_KHR_cooperative_matrix OR NOT name MATCHES "^(half_tiles|attend_by_tiles)$")
    add_shader(${name} ${source})
  endif()
endforeach()
if(glslc_knows_GL_EXT_integer_dot_product)
  add_shader(few_rows_dot ${CMAKE_CURRENT_SOURCE_DIR}/shaders/products/few_rows.comp -DHAS_INTEGER_DOT)
endif()
configure_file(shaders.cpp.in ${generated}/shaders.cpp @ONLY)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(myna_vulkan MODULE ${sources} ${generated}/shaders.cpp ${lists})
target_link_libraries(myna_vulkan PRIVATE myna_gpu vulkan_headers vma_headers)
target_link_options(myna_vulkan PRIVATE LINKER:--no-undefined)
target_compile_options(myna_vulkan PRIVATE -O2)
myna_precompile(myna_vulkan "${sources}" <vulkan/vulkan_core.h>)
set_target_properties(myna_vulkan PROPERTIES OUTPUT_NAME myna-vulkan LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS myna_vulkan LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/myna COMPONENT vulkan)
