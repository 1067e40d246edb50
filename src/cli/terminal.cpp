#include "cli/terminal.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utf8proc.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <system_error>

#include "asr/output/fields.h"
#include "cli/signals.h"
#include "core/error.h"
#include "text/unicode_category.h"
#include "text/utf8.h"

namespace myna::cli {
namespace {

constexpr std::string_view kEraseLine = "\r\033[K";

std::atomic<bool> status_shown = false;

bool write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(written);
    } else if (errno == EAGAIN) {  // The parent left its pipe non-blocking.
      pollfd room{.fd = descriptor, .events = POLLOUT};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

std::string dimmed(std::string_view text) { return fmt::format("\033[2m{}\033[0m", text); }

std::string without_controls(std::string_view text) {
  std::u32string characters = code_points(text);
  std::erase_if(characters,
                [](char32_t c) { return c != '\n' && c != '\t' && unicode_category(c) == UTF8PROC_CATEGORY_CC; });
  return to_utf8(characters);
}

// As much of the end as fits on a row, since a line that wraps cannot be erased.
std::string fit_to_row(std::string_view text) {
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  int room = (size.ws_col > 0 ? size.ws_col : 80) - 1;
  const std::u32string line = code_points(one_line(text));
  std::size_t begin = line.size();
  for (; begin > 0; --begin) {
    room -= utf8proc_charwidth(static_cast<utf8proc_int32_t>(line[begin - 1]));
    if (room < 0) break;
  }
  return to_utf8(line.substr(begin));
}

std::string progress_bar(double fraction) {
  constexpr int kCells = 20;
  std::string bar;
  for (int cell = 1; cell <= kCells; ++cell) bar += cell <= fraction * kCells ? "█" : "░";
  return fmt::format("{} {}%", bar, static_cast<int>(fraction * 100));
}

}  // namespace

void print_result(std::string_view text) {
  if (text.empty()) return;
  clear_status();
  if (write_all(STDOUT_FILENO, text)) return;
  if (errno == EPIPE) end_by_signal(SIGPIPE);
  fail("cannot write to standard output: {}", std::generic_category().message(errno));
}

bool output_is_terminal() {
  static const bool is_terminal = isatty(STDOUT_FILENO) == 1;
  return is_terminal;
}

bool can_show_status() {
  static const bool can = [] {
    const char* kind = std::getenv("TERM");
    return isatty(STDERR_FILENO) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
  }();
  return can;
}

void ModelText::print(std::string_view piece) {
  if (piece.empty()) return;
  is_line_open_ = !piece.ends_with('\n');
  if (role_ == Role::result) return print_result(output_is_terminal() ? without_controls(piece) : piece);
  const std::string safe = without_controls(piece);
  print_note(can_show_status() ? dimmed(safe) : safe);
}

void ModelText::end_line() {
  if (is_line_open_) print("\n");
}

void print_note(std::string_view text) {
  clear_status();
  write_all(STDERR_FILENO, text);
}

void print_warning(std::string_view message) { print_note(fmt::format("myna: warning: {}\n", one_line(message))); }

void print_error(std::string_view message) { print_note(fmt::format("myna: {}\n", one_line(message))); }

void show_status(std::string_view text) {
  if (!can_show_status()) return;
  status_shown = true;
  write_all(STDERR_FILENO, std::string(kEraseLine) + dimmed(fit_to_row(text)));
}

void show_progress(std::string_view label, std::optional<double> fraction, std::string_view detail) {
  static std::chrono::steady_clock::time_point drawn;
  if (!can_show_status()) return;
  const auto now = std::chrono::steady_clock::now();
  if (status_shown && now - drawn < std::chrono::milliseconds(100)) return;
  drawn = now;
  show_status(fmt::format("{} {} {}", label, fraction ? progress_bar(std::clamp(*fraction, 0.0, 1.0)) : "", detail));
}

void clear_status() {
  if (status_shown.exchange(false)) write_all(STDERR_FILENO, kEraseLine);
}

std::string readable_size(std::uintmax_t bytes) {
  const double megabytes = static_cast<double>(bytes) / 1e6;
  if (megabytes >= 1000) return fmt::format("{:.1f} GB", megabytes / 1000);
  return fmt::format("{:.{}f} MB", megabytes, megabytes < 10 ? 1 : 0);
}

}  // namespace myna::cli
