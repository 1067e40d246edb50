#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Standard output holds the result. All else goes to standard error.
namespace myna::cli {

// Unbuffered. If the reader has closed the pipe, the program ends quietly.
void print_result(std::string_view text);

void print_note(std::string_view text);  // As it is.
void print_warning(std::string_view message);
void print_error(std::string_view message);

// One line that is redrawn in place, if standard error is a terminal. Any other printing clears it.
void show_status(std::string_view text);  // Keeps the end of a text that is too long.
void show_progress(std::string_view label, std::optional<double> fraction, std::string_view detail);
void clear_status();  // Safe in a signal handler.

std::string readable_size(std::uintmax_t bytes);  // "151 MB"

}  // namespace myna::cli
