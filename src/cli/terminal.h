#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Standard output holds the result. All else goes to standard error.
namespace myna::cli {

// Unbuffered. If the reader has closed the pipe, the program ends quietly.
void print_result(std::string_view text);

bool output_is_terminal();
bool can_show_status();  // Whether standard error is a terminal that can redraw a line.

// Prints what a model writes, piece by piece. A terminal gets no control character but the line feed and the tab.
class ModelText {
 public:
  enum class Role : std::uint8_t {
    result,
    aside,  // Goes to standard error, and is dimmed on a terminal.
  };

  explicit ModelText(Role role = Role::result) : role_(role) {}

  void print(std::string_view piece);
  void end_line();  // Unless it has just ended.

 private:
  Role role_;
  bool is_line_open_ = false;
};

void print_note(std::string_view text);  // As it is.
void print_warning(std::string_view message);
void print_error(std::string_view message);

// One line that is redrawn in place, if standard error is a terminal. Any other printing clears it.
void show_status(std::string_view text);  // Keeps the end of a text that is too long.
void show_progress(std::string_view label, std::optional<double> fraction, std::string_view detail);
void clear_status();  // Safe in a signal handler.

std::string readable_size(std::uintmax_t bytes);  // "151 MB"

}  // namespace myna::cli
