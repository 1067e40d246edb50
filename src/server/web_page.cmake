# Embeds the files of web/ in myna_server, and lists them in the header "embedded/web_files.h".
block()
  set(type.css "text/css; charset=utf-8")
  set(type.html "text/html; charset=utf-8")
  set(type.js "text/javascript; charset=utf-8")
  set(type.svg "image/svg+xml")

  set(web ${PROJECT_SOURCE_DIR}/web)
  file(GLOB_RECURSE files RELATIVE ${web} CONFIGURE_DEPENDS ${web}/*.css ${web}/*.html ${web}/*.js ${web}/*.svg)
  foreach(file IN LISTS files)
    string(MAKE_C_IDENTIFIER web_${file} symbol)
    cmake_path(GET file EXTENSION LAST_ONLY extension)
    myna_embed(myna_server ${web}/${file} ${symbol})
    string(APPEND includes "#include \"embedded/${symbol}.h\"\n")
    string(APPEND entries "    Entry{\"/${file}\", \"${type${extension}}\", ${symbol}},\n")
  endforeach()

  file(CONFIGURE OUTPUT generated/embedded/web_files.h @ONLY CONTENT [[
#pragma once

#include <array>
#include <string_view>

@includes@
namespace myna::embedded {

struct Entry {
  std::string_view path;
  std::string_view media_type;
  std::span<const std::byte> (*bytes)();
};

inline constexpr std::array kWebFiles = {
@entries@};

}  // namespace myna::embedded
]])
endblock()
