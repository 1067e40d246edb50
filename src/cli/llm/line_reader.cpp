#include "cli/llm/line_reader.h"

#include <histedit.h>
#include <unistd.h>

#include <clocale>
#include <cstdio>
#include <utility>

#include "cli/terminal.h"
#include "core/error.h"
#include "text/utf8.h"

namespace myna::cli {
namespace {

constexpr std::size_t kMaxMessageBytes = 64 << 20;
constexpr std::string_view kFence = R"(""")";

struct Line {
  enum class Kind : std::uint8_t { text, cancelled, end };

  Kind kind = Kind::text;
  std::string text;
};

Line read_plain_line() {
  constexpr std::string_view kByteOrderMark = "\uFEFF";
  std::string text;
  for (int byte = std::getchar(); byte != '\n'; byte = std::getchar()) {
    if (byte == EOF && text.empty()) return {Line::Kind::end};
    if (byte == EOF) break;
    text += static_cast<char>(byte);
    require(text.size() <= kMaxMessageBytes, "a line is longer than the limit of {} bytes", kMaxMessageBytes);
  }
  require(is_valid_utf8(text) && text.find('\0') == std::string::npos, "standard input is not UTF-8 text");
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  if (text.ends_with('\r')) text.pop_back();
  return {.text = std::move(text)};
}

// Joins lines into a message.
class Draft {
 public:
  // True once the message is whole.
  bool add(std::string_view line) {
    const bool opens = text_.empty() && !is_block_ && line.starts_with(kFence);
    if (opens) line.remove_prefix(kFence.size());
    is_block_ = is_block_ || opens;
    const bool is_last = is_block_ ? line.ends_with(kFence) : !line.ends_with('\\');
    if (is_block_ && is_last) line.remove_suffix(kFence.size());
    if (!is_block_ && !is_last) line.remove_suffix(1);
    if (!opens || !line.empty()) text_.append(line).push_back('\n');
    require(text_.size() <= kMaxMessageBytes, "a message is longer than the limit of {} bytes", kMaxMessageBytes);
    return is_last;
  }

  bool is_begun() const { return is_block_ || !text_.empty(); }
  std::string text() const { return text_.substr(0, text_.find_last_not_of('\n') + 1); }

 private:
  std::string text_;
  bool is_block_ = false;
};

}  // namespace

// It draws on standard error, so that standard output holds only the answers.
class LineReader::Editor {
 public:
  Editor() {
    constexpr int kHistoryLines = 1000;
    require(line_ && history_, "cannot start the line editor");
    HistEvent event;
    history(history_.get(), &event, H_SETSIZE, kHistoryLines);
    EditLine* line = line_.get();
    el_set(line, EL_CLIENTDATA, this);
    el_set(line, EL_EDITOR, "emacs");
    el_set(line, EL_HIST, history, history_.get());
    el_set(line, EL_PROMPT, +[](EditLine* self) { return of(self).prompt_.data(); });
    el_set(line, EL_BIND, "^I", "ed-insert", nullptr);
    el_set(line, EL_BIND, "^R", "em-inc-search-prev", nullptr);
    el_set(line, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
    el_set(line, EL_BIND, "\\e[3~", "ed-delete-next-char", nullptr);

    // Ctrl-C comes as a key, because libedit's own handlers pass a signal on to the whole process group.
    el_set(line, EL_SETTY, "-d", "-isig", nullptr);
    el_set(line, EL_ADDFN, "cancel", "Drop the message", cancel);
    el_set(line, EL_BIND, "^C", "cancel", nullptr);
  }

  Line read(std::string prompt) {
    prompt_ = std::move(prompt);
    el_resize(line_.get());
    // Raw mode before the prompt shows, or a quick Ctrl-C would end the program and a quick Ctrl-D be lost.
    el_set(line_.get(), EL_PREP_TERM, 1);
    int length = 0;
    const char* typed = el_gets(line_.get(), &length);
    const bool is_cancelled = std::exchange(is_cancelled_, false);
    if (is_cancelled || typed == nullptr) {
      print_note("\n");
      return {is_cancelled ? Line::Kind::cancelled : Line::Kind::end};
    }
    std::string text = valid_utf8(typed);
    if (text.ends_with('\n')) text.pop_back();
    HistEvent event;
    if (!text.empty()) history(history_.get(), &event, H_ENTER, text.c_str());
    return {.text = std::move(text)};
  }

 private:
  static Editor& of(EditLine* line) {
    void* editor = nullptr;
    el_get(line, EL_CLIENTDATA, &editor);
    return *static_cast<Editor*>(editor);
  }

  static unsigned char cancel(EditLine* line, int /*key*/) {
    of(line).is_cancelled_ = true;
    return CC_NEWLINE;
  }

  std::unique_ptr<History, void (*)(History*)> history_{history_init(), history_end};
  std::unique_ptr<EditLine, void (*)(EditLine*)> line_{el_init("myna", stdin, stderr, stderr), el_end};
  std::string prompt_;
  bool is_cancelled_ = false;
};

LineReader::LineReader() {
  if (isatty(STDIN_FILENO) == 0 || isatty(STDERR_FILENO) == 0) return;
  std::setlocale(LC_CTYPE, "C.UTF-8");  // libedit decodes keys by the locale.
  editor_ = std::make_unique<Editor>();
}

LineReader::~LineReader() = default;

std::optional<std::string> LineReader::read_message(const std::string& prompt) {
  for (Draft draft;;) {
    const Line line = editor_ ? editor_->read(draft.is_begun() ? "... " : prompt) : read_plain_line();
    if (line.kind == Line::Kind::cancelled) {
      draft = {};
    } else if (line.kind == Line::Kind::end) {
      return draft.is_begun() ? std::optional(draft.text()) : std::nullopt;
    } else if (draft.add(line.text)) {
      return draft.text();
    }
  }
}

}  // namespace myna::cli
