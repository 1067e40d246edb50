myna_layer(llm myna_nn myna_text)
set_source_files_properties(split/outline.cpp PROPERTIES COMPILE_DEFINITIONS MYNA_VERSION="${PROJECT_VERSION}"
                                                         SKIP_PRECOMPILE_HEADERS ON)

set(MPI_CXX_SKIP_MPICXX ON) # MPI's C interface is all that is used.
if(NOT DEFINED MYNA_MPI)
  find_package(MPI QUIET COMPONENTS CXX)
endif()
option(MYNA_MPI "Build libmyna-mpi.so" ${MPI_CXX_FOUND})
if(MYNA_MPI)
  find_package(MPI REQUIRED COMPONENTS CXX)
  add_subdirectory(mpi)
  add_dependencies(myna_llm myna_mpi)
endif()
