# The package is laid out in build/python as in a wheel, so that PYTHONPATH=build/python uses it without installing.
if(NOT SKBUILD)
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.cache/test/bin/python CACHE FILEPATH "A Python that has nanobind")
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/myna)
nanobind_add_module(myna_python STABLE_ABI NB_SUPPRESS_WARNINGS native/arguments.cpp native/calls.cpp native/job.cpp
                    native/module.cpp)
target_link_libraries(myna_python PRIVATE myna_capi)
target_include_directories(myna_python PRIVATE ${PROJECT_SOURCE_DIR}/src) # For the inline functions of core/platform.
target_compile_options(myna_python PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
set_target_properties(myna_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}
                                             INSTALL_RPATH $ORIGIN/lib)

file(MAKE_DIRECTORY ${package}/lib)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/myna ${package}/lib/myna SYMBOLIC)
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py myna/[a-z]* myna/_*.py*)
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${entry} ${CMAKE_CURRENT_BINARY_DIR}/${entry} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(FILES _myna_command.py DESTINATION . COMPONENT python)
  install(FILES ${PROJECT_BINARY_DIR}/copyright DESTINATION myna COMPONENT python)
  install(TARGETS myna_python DESTINATION myna COMPONENT python)
  # The program, the library and their optional modules share a folder, which is where both look for the modules.
  foreach(target myna myna_documents_module myna_cuda myna_vulkan myna_mpi)
    if(TARGET ${target})
      install(TARGETS ${target} DESTINATION myna/lib COMPONENT python)
    endif()
  endforeach()
  # Under its soname alone: a wheel holds no links.
  install(PROGRAMS $<TARGET_FILE:myna_capi> DESTINATION myna/lib RENAME $<TARGET_SONAME_FILE_NAME:myna_capi>
          COMPONENT python)
  # scripts/wheel builds an FFmpeg for the wheel to carry. auditwheel cannot find it, since it is loaded on first use.
  if(MYNA_FFMPEG_SUFFIX)
    set_target_properties(myna myna_capi PROPERTIES INSTALL_RPATH $ORIGIN)
    foreach(library IN LISTS ffmpeg_libraries)
      string(REGEX MATCH "^[0-9]+" major ${ffmpeg_${library}_VERSION})
      file(REAL_PATH ${ffmpeg_${library}_LIBDIR}/${library}.so file)
      install(PROGRAMS ${file} DESTINATION myna/lib RENAME ${library}.so.${major} COMPONENT python)
    endforeach()
    # The same goes for ICU's library of formats. auditwheel then adds the libraries that it needs.
    string(REGEX MATCH "^[0-9]+" major ${icu_formats_VERSION})
    file(REAL_PATH ${icu_formats_LIBDIR}/libicui18n.so file)
    install(PROGRAMS ${file} DESTINATION myna/lib RENAME libicui18n.so.${major} COMPONENT python)
  endif()
endif()
