myna_layer(text myna_formats PkgConfig::pcre2 PkgConfig::utf8proc OpenSSL::Crypto)
# GCC 12 raises this inside its own std::string::replace.
set_source_files_properties(chat/format_finder.cpp PROPERTIES COMPILE_OPTIONS
                                                              $<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overflow>)
