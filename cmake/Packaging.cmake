# What is installed beside the program and the library, and the Debian packages that `cpack` makes of it all.
include(CMakePackageConfigHelpers)

# Both ways of finding the library give paths relative to themselves, so an installed tree can be moved.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Myna)
install(EXPORT Myna NAMESPACE Myna:: FILE MynaConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(MynaConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/MynaConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH includes_from_library ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/myna.pc.in myna.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/myna.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(data ${CMAKE_INSTALL_DATADIR})
install(FILES src/cli/completion/myna.bash DESTINATION ${data}/bash-completion/completions RENAME myna)
install(FILES src/cli/completion/myna.zsh DESTINATION ${data}/zsh/vendor-completions RENAME _myna)
install(FILES src/cli/completion/myna.fish DESTINATION ${data}/fish/vendor_completions.d)

install(FILES ${PROJECT_BINARY_DIR}/copyright TYPE DOC)

# All that the packages hold, without the tests or benchmarks that the same folder may be set to build.
add_custom_target(packaged)
foreach(target myna myna_capi myna_cuda myna_vulkan myna_mpi)
  if(TARGET ${target})
    add_dependencies(packaged ${target})
  endif()
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "The Myna authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                                                WORLD_READ WORLD_EXECUTE) # Whatever the builder's umask.
set(CPACK_DEB_COMPONENT_INSTALL ON) # Each optional module is a component, and becomes the package myna-COMPONENT.
# Without this list, CPack ignores the settings for `main` when no module is built, and with them the need for FFmpeg.
get_cmake_property(CPACK_COMPONENTS_ALL COMPONENTS)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION sound)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# A module's interface is private, so it suits one version only.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "myna (= ${PROJECT_VERSION})")

set(CPACK_DEBIAN_MAIN_PACKAGE_NAME myna)
set(CPACK_DEBIAN_MAIN_DESCRIPTION "The program, the C library and its header.")
set(CPACK_DEBIAN_CUDA_DESCRIPTION "The module that runs models on NVIDIA GPUs. It needs their driver and cuBLASLt.")
set(CPACK_DEBIAN_VULKAN_DESCRIPTION "The module that runs models on AMD, Intel and other GPUs, through Vulkan.")
set(CPACK_DEBIAN_VULKAN_PACKAGE_DEPENDS "${CPACK_DEBIAN_PACKAGE_DEPENDS}, libvulkan1")
set(CPACK_DEBIAN_VULKAN_PACKAGE_RECOMMENDS "mesa-vulkan-drivers | vulkan-icd")
set(CPACK_DEBIAN_MPI_DESCRIPTION "The module that splits a language model across machines, under mpirun.")

# dpkg-shlibdeps cannot see the libraries that are loaded on first use.
string(REGEX MATCH "^[0-9]+" major ${icu_formats_VERSION})
set(loaded libhwloc15 libicu${major})
foreach(library libavfilter libavformat libavcodec libavutil libswresample)
  string(REGEX MATCH "^[0-9]+" major ${ffmpeg_${library}_VERSION})
  list(APPEND loaded ${library}${major})
endforeach()
list(JOIN loaded ", " CPACK_DEBIAN_MAIN_PACKAGE_DEPENDS)
set(CPACK_DEBIAN_MAIN_PACKAGE_RECOMMENDS "ca-certificates, libespeak-ng1, libportaudio2")

# CPack could write these for all packages or none, and the modules are not libraries to link.
file(GENERATE OUTPUT debian/shlibs
     CONTENT "libmyna $<TARGET_PROPERTY:myna_capi,SOVERSION> myna (>= ${PROJECT_VERSION})\n")
file(GENERATE OUTPUT debian/triggers CONTENT "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_MAIN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/debian/shlibs ${PROJECT_BINARY_DIR}/debian/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
