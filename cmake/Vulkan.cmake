# Declares MYNA_VULKAN, which is on by default where glslc is installed. The loader is not needed to build.
include(HeaderLibraries)

# It is looked for each time, so that one which `scripts/setup vulkan` adds later is taken.
find_program(MYNA_GLSLC glslc HINTS ${PROJECT_SOURCE_DIR}/.cache/shaderc/bin NO_CACHE)
set(vulkan_works OFF)
if(MYNA_GLSLC AND NOT CMAKE_CROSSCOMPILING AND NOT MYNA_FUZZERS)
  set(vulkan_works ON)
endif()
option(MYNA_VULKAN "Build libmyna-vulkan.so" ${vulkan_works})
if(NOT MYNA_VULKAN)
  return()
elseif(NOT MYNA_GLSLC)
  message(FATAL_ERROR "MYNA_VULKAN needs glslc, which scripts/setup installs")
endif()

# Debian 12's glslc knows neither extension, and Ubuntu 24.04's only the first. Each sets glslc_knows_EXTENSION.
foreach(extension GL_KHR_cooperative_matrix GL_EXT_integer_dot_product)
  file(WRITE ${PROJECT_BINARY_DIR}/probe.comp "#version 460\n#extension ${extension} : require\nvoid main() {}\n")
  execute_process(COMMAND ${MYNA_GLSLC} --target-env=vulkan1.2 probe.comp -o probe.spv
                  WORKING_DIRECTORY ${PROJECT_BINARY_DIR} RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    message(NOTICE "myna: ${MYNA_GLSLC} is too old for ${extension}, so Vulkan will be slower; see docs/gpu.md")
  else()
    set(glslc_knows_${extension} ON)
  endif()
endforeach()

# Debian 12's headers lack cooperative matrices, and it has no allocator.
myna_header_library(
  vulkan_headers
  HEADER vulkan/vulkan_core.h
  VERSION_PATTERN "VK_HEADER_VERSION ([0-9]+)" # It only ever grows, whatever the version before it.
  MINIMUM 255
  CONDA_PACKAGE libvulkan-headers=1.4.341.0
  REPOSITORY https://github.com/KhronosGroup/Vulkan-Headers.git
  REVISION vulkan-sdk-1.4.341.0)
myna_header_library(
  vma_headers
  HEADER vma/vk_mem_alloc.h
  VERSION_PATTERN "<b>Version ([0-9]+)\\.([0-9]+)\\.([0-9]+)"
  MINIMUM 3.1
  CONDA_PACKAGE vulkan-memory-allocator=3.3.0
  REPOSITORY https://github.com/GPUOpen-LibrariesAndSDKs/VulkanMemoryAllocator.git
  REVISION 1d8f600fd424278486eade7ed3e877c99f0846b1) # 3.3.0
