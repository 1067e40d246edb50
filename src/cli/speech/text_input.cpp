#include "cli/speech/text_input.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include "cli/inputs.h"
#include "cli/text_files.h"
#include "core/error.h"
#include "text/utf8.h"

namespace myna::cli {
namespace {

constexpr std::size_t kChunkBytes = 1024;

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

TextInput::TextInput(std::string text) : text_(std::move(text)) {
  require(is_valid_utf8(text_), "the text is not UTF-8");
}

TextInput TextInput::open(const std::filesystem::path& path) {
  std::error_code absent;
  if (path != "-" && !std::filesystem::is_other(path, absent)) return TextInput(read_text(path));
  TextInput source("");
  source.name_ = display_name(path);
  source.pipe_.reset(path == "-" ? fdopen(dup(STDIN_FILENO), "r") : std::fopen(path.c_str(), "re"));
  if (!source.pipe_) fail("cannot open {}: {}", source.name_, last_error());
  return source;
}

std::optional<std::size_t> TextInput::size() const { return pipe_ ? std::nullopt : std::optional(text_.size()); }

std::optional<std::string> TextInput::read() {
  if (pipe_) return read_pipe();
  if (given_ >= text_.size()) return std::nullopt;
  return text_.substr(std::exchange(given_, given_ + kChunkBytes), kChunkBytes);
}

std::optional<std::string> TextInput::read_pipe() {
  pollfd input{.fd = fileno(pipe_.get()), .events = POLLIN};  // The parent may have left its pipe non-blocking.
  if (poll(&input, 1, /*timeout=*/-1) <= 0) return "";
  std::array<char, kChunkBytes> chunk{};
  const ssize_t count = ::read(input.fd, chunk.data(), chunk.size());
  if (count < 0) fail("cannot read {}: {}", name_, last_error());
  text_.append(chunk.data(), count);
  std::string text = text_.substr(0, count == 0 ? text_.size() : complete_prefix_length(text_));
  text_.erase(0, text.size());
  require(is_valid_utf8(text) && text.find('\0') == std::string::npos, "{} is not UTF-8 text", name_);
  return count == 0 ? std::nullopt : std::optional(text);
}

}  // namespace myna::cli
