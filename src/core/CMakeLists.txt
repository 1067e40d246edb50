myna_layer(core fmt::fmt Threads::Threads)

file(RELATIVE_PATH modules ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/myna)
set_source_files_properties(shared_library.cpp PROPERTIES COMPILE_DEFINITIONS MYNA_MODULES_FROM_PROGRAM="${modules}"
                                                          SKIP_PRECOMPILE_HEADERS ON)

# The builds that leave out the program do without hwloc, and take every logical processor for a core.
if(hwloc_FOUND)
  set_source_files_properties(threads/topology.cpp PROPERTIES COMPILE_DEFINITIONS MYNA_HWLOC SKIP_PRECOMPILE_HEADERS ON
                                                              INCLUDE_DIRECTORIES "${hwloc_INCLUDE_DIRS}")
endif()
