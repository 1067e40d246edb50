#include "cli/speech/text_input.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

#include "cli/inputs.h"
#include "cli/naming_text.h"
#include "core/descriptor.h"
#include "core/error.h"
#include "core/mapped_file.h"
#include "documents/outline.h"
#include "text/utf8.h"

namespace myna::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kChunkBytes = 1024;

}  // namespace

TextInput TextInput::from_argument(std::string_view text, const DocumentOptions& options) {
  require(is_valid_utf8(text), "the text is not UTF-8");
  TextInput source;
  source.name_ = "the text";
  source.parse({}, text, {.type = options.type.value_or(DocumentType::text), .notes = options.notes});
  return source;
}

TextInput TextInput::open(const fs::path& path, const DocumentOptions& options) {
  TextInput source;
  source.name_ = display_name(path);
  if (std::error_code absent; path != "-" && !fs::is_other(path, absent)) {
    // Most of an EPUB may be pictures, which are then never read.
    const auto file = std::make_shared<const MappedFile>(path);
    const std::string_view bytes(reinterpret_cast<const char*>(file->bytes().data()), file->bytes().size());
    read_unchanged({file}, [&] { source.parse(path, bytes, options); });
    return source;
  }

  source.pipe_.reset(path == "-" ? fdopen(dup(STDIN_FILENO), "r") : std::fopen(path.c_str(), "re"));
  if (!source.pipe_) fail_with_errno("open", source.name_);
  if (!source.receive()) {
    source.pipe_.reset();  // A terminal would wait for a second Ctrl-D.
    return source;
  }
  const std::string_view start = source.text_;
  const DocumentType type =
      options.type ? *options.type : naming_text(source.name_, [&] { return document_type_of(path, start); });
  if (type == DocumentType::text && options.encoding.empty() &&
      is_utf8_text(start.substr(0, complete_prefix_length(start)))) {
    return source;
  }
  source.receive_all();
  source.parse(path, std::exchange(source.text_, {}), options);
  return source;
}

void TextInput::parse(const fs::path& path, std::string_view bytes, const DocumentOptions& options) {
  naming_text(name_, [&] {
    const DocumentType type = options.type ? *options.type : document_type_of(path, bytes);
    if (type != DocumentType::text) document_ = read_document(bytes, type, options);
    text_ = document_ ? running_text(*document_) : text_from(bytes, options.encoding);
  });
}

std::optional<std::size_t> TextInput::size() const { return pipe_ ? std::nullopt : std::optional(text_.size()); }

std::optional<std::string> TextInput::read() {
  if (pipe_) return read_pipe();
  if (given_ >= text_.size()) return std::nullopt;
  return text_.substr(std::exchange(given_, given_ + kChunkBytes), kChunkBytes);
}

Document TextInput::take_document() {
  if (pipe_) receive_all();
  const std::string text = std::exchange(text_, {});
  if (document_) return *std::move(document_);
  return naming_text(name_, [&] { return read_document(text, DocumentType::text, {}); });
}

bool TextInput::receive() {
  pollfd input{.fd = fileno(pipe_.get()), .events = POLLIN};  // The parent may have left its pipe non-blocking.
  if (poll(&input, 1, /*timeout=*/-1) <= 0) return true;
  std::array<char, kChunkBytes> chunk{};
  const ssize_t count = ::read(input.fd, chunk.data(), chunk.size());
  if (count < 0) fail_with_errno("read", name_);
  text_.append(chunk.data(), count);
  return count > 0;
}

void TextInput::receive_all() {
  while (receive()) {
    require(text_.size() <= kMaxDocumentTextBytes, "{} is larger than the limit of {} MiB", name_,
            kMaxDocumentTextBytes >> 20);
  }
  pipe_.reset();
}

std::optional<std::string> TextInput::read_pipe() {
  const bool goes_on = complete_prefix_length(text_) > 0 || receive();
  std::string text = text_.substr(0, goes_on ? complete_prefix_length(text_) : text_.size());
  text_.erase(0, text.size());
  if (!is_utf8_text(text)) refuse_encoding(name_, "is not UTF-8 text");
  return goes_on ? std::optional(text) : std::nullopt;
}

}  // namespace myna::cli
