myna_layer(document_parsers myna_documents PkgConfig::document_libraries)

# Only this module links the parsers' libraries, so that a command which reads no document never loads them.
add_library(myna_documents_module MODULE main.cpp)
target_link_libraries(myna_documents_module PRIVATE myna_document_parsers)
set_target_properties(
  myna_documents_module
  PROPERTIES OUTPUT_NAME myna-documents
             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
             INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS myna_documents_module LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/myna)
