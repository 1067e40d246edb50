#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

// Text is UTF-8, and a character is a code point. A bad sequence counts as one U+FFFD for each of its longest parts
// that could begin a character, as Unicode recommends.
namespace myna {

std::string valid_utf8(std::string_view bytes);
bool is_valid_utf8(std::string_view bytes);

std::u32string code_points(std::string_view bytes);
std::size_t count_characters(std::string_view bytes);

// Surrogates and numbers past U+10FFFF become U+FFFD.
std::string to_utf8(char32_t code_point);
std::string to_utf8(std::u32string_view text);

// The length without a last character that more bytes could complete.
std::size_t complete_prefix_length(std::string_view bytes);

// Without Unicode white space at either end.
std::string_view trim(std::string_view text);

std::string without_bom_or_crlf(std::string_view bytes);

// Drops a byte order mark and turns CRLF into LF. A file that is not UTF-8, or is past `max_bytes`, is an error.
std::string read_text_file(const std::filesystem::path& path, std::size_t max_bytes);

}  // namespace myna
