add_library(myna_mpi MODULE module.cpp)
target_link_libraries(myna_mpi PRIVATE myna_core MPI::MPI_CXX)
set_target_properties(
  myna_mpi
  PROPERTIES OUTPUT_NAME myna-mpi
             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
             INSTALL_RPATH_USE_LINK_PATH ON) # A cluster's MPI is seldom among the system's libraries.
install(TARGETS myna_mpi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/myna COMPONENT mpi)
