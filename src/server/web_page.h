#pragma once

#include <optional>
#include <span>
#include <string_view>

// The files of web/, which are built into the program.
namespace myna {

struct WebFile {
  std::string_view media_type;
  std::string_view content;
};

struct WebHeader {
  std::string_view name;
  std::string_view value;
};

// For a request's path, such as "/" or "/main.js". They hold no secret, so they need no API key.
std::optional<WebFile> find_web_file(std::string_view path);

// To send with each file. They keep the page from running inline code, reaching another origin or being framed.
std::span<const WebHeader> web_headers();

}  // namespace myna
