#pragma once

#include <string>
#include <string_view>
#include <vector>

// Renderings are compared atom by atom, so that "<tool_call>" and "<tool_response>" have nothing in common. An atom is
// a marker, a word or any other byte. A marker is spelled like a control token: <|end|>, </think>, [TOOL_CALLS] or
// [|user|]. A tag that is built from such tokens, as <|open|>think<|sep|> is, counts as one marker.
namespace myna::chat {

constexpr std::string_view white_space = " \t\r\n";

bool is_word_byte(char byte);
bool is_marker(std::string_view atom);

std::vector<std::string_view> split_atoms(std::string_view text);
std::vector<std::string_view> find_markers(std::string_view text);

// Empty if there is no marker.
std::string_view through_first_marker(std::string_view text);

// Each gives a part of `first`.
std::string_view common_prefix(std::string_view first, std::string_view second);
std::string_view common_suffix(std::string_view first, std::string_view second);

// Of `white_space`.
std::string_view strip(std::string_view text);
std::string_view strip_start(std::string_view text);
std::string_view strip_end(std::string_view text);

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

// Around the first `part`. Without one, all of the text is before it.
std::string_view before(std::string_view text, std::string_view part);
std::string_view after(std::string_view text, std::string_view part);

std::string replace_all(std::string_view text, std::string_view part, std::string_view replacement);

}  // namespace myna::chat
