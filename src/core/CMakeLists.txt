myna_layer(core fmt::fmt Threads::Threads)

file(RELATIVE_PATH modules ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/myna)
set_source_files_properties(shared_library.cpp PROPERTIES COMPILE_DEFINITIONS MYNA_MODULES_FROM_PROGRAM="${modules}"
                                                          SKIP_PRECOMPILE_HEADERS ON)
