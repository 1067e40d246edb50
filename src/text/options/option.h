#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"

// Options as a front sees them. Every value travels as text, spelled as on a command line, so that flags, form fields,
// JSON, C and Python share one parser and one range check. fields.h makes these from a struct's table.
namespace myna {

// The values are those of myna_option_type in myna.h, so they never change.
enum class OptionType : std::uint8_t {
  truth = 1,
  integer,
  number,
  text,
  path,      // The name of a file or of a model, which need not be UTF-8.
  document,  // A long text, such as a grammar. The command line takes the name of a file that holds it.
  json,      // A document in JSON.
};

struct OptionSyntax {
  OptionType type = OptionType::text;
  std::string placeholder;  // Stands for the value in a command's help, such as "N" or "on|off".
  std::string expected;     // For error messages, such as "a whole number from 1 to 16".
  bool is_list = false;     // The first value replaces the default list and later ones join it. "" adds nothing.
};

// A value does not have its option's syntax or range, or there is no option of that name.
class OptionError : public Error {
 public:
  using Error::Error;
};

// One member of an options struct. It refers to that struct, which must outlive it.
struct Option {
  std::string name;  // In snake_case.
  const char* help;
  OptionSyntax syntax;
  std::string value;  // What the member held when it was bound, which is its default. Empty if it was not set.
  std::function<void(std::string_view text)> set;
};

struct OptionSetting {
  std::string name, value;
};

class Options {
 public:
  using Names = std::initializer_list<std::string_view>;

  Options() = default;
  explicit Options(std::vector<Option> options) : options_(std::move(options)) {}

  auto begin() const { return options_.begin(); }
  auto end() const { return options_.end(); }

  const Option* find(std::string_view name) const;  // Null if there is none.
  const Option& at(std::string_view name) const;    // Throws an OptionError if there is none.

  // Sets the options in order. An error starts with the option's name.
  void apply(std::span<const OptionSetting> settings) const;

  // A name that is not among these options is an error, so that a front notices when a table changes.
  Options only(Names names) const;
  Options without(Names names) const;

  Options without_defaults() const;  // For a listing in which the values that were bound would mislead.
  Options with_prefix(std::string_view prefix) const;
  friend Options operator+(Options first, const Options& second);

 private:
  std::vector<Option> options_;
};

// An option that is in seconds, for a front whose protocol gives it in milliseconds.
Option in_milliseconds(Option option);

[[noreturn]] void refuse_value(std::string_view expected, std::string_view found);

}  // namespace myna
