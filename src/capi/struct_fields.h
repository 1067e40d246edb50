#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>
#include <variant>

#include "capi/arguments.h"
#include "myna.h"
#include "text/options/rules.h"

// The typed fields of myna.h's structs are options by name, like their settings. So the options' own tables give their
// defaults and check their values.
namespace myna::capi {

// The values with which a field says that its option is not set.
enum class Unset : std::uint8_t { never, zero, negative, nan, infinity };

template <class Struct>
struct StructField {
  const char* option;
  std::variant<const char* Struct::*, std::int32_t Struct::*, std::int64_t Struct::*, std::uint64_t Struct::*,
               double Struct::*>
      member;
  Unset unset = Unset::never;
};

inline void set_option(const Options& options, const std::string& name, const char* value) {
  blaming(MYNA_ERROR_ARGUMENT, [&] {
    const bool is_path = options.at(name).syntax.type == OptionType::path;
    options.apply({{{name, is_path ? &required(value, name) : required_text(value, name)}}});
  });
}

// A setting takes the values that the field of its name takes, so -1 or NaN keeps the default where the field's does.
template <class Struct>
void apply_settings(const Struct& given, std::type_identity_t<std::span<const StructField<Struct>>> fields,
                    const Options& options, const std::string& prefix = {}) {
  for (const myna_setting& setting : array_of(given.settings, given.setting_count, "settings")) {
    const std::string name = required_text(setting.name, "a setting's name");
    const std::string_view value = &required(setting.value, name);
    const bool keeps_default = std::ranges::any_of(fields, [&](const StructField<Struct>& row) {
      return row.option == name &&
             ((row.unset == Unset::negative && value.starts_with('-')) || (row.unset == Unset::nan && value == "nan"));
    });
    if (!keeps_default) set_option(options, prefix + name, setting.value);
  }
}

template <class Struct, std::size_t kCount>
void apply_fields(const Struct& given, const StructField<Struct> (&fields)[kCount], const Options& options,
                  const std::string& prefix = {}) {
  for (const StructField<Struct>& row : fields) {
    const std::string name = prefix + row.option;
    const auto apply = [&]<class Value>(Value Struct::* member) {
      const Value value = given.*member;
      if constexpr (std::is_pointer_v<Value>) {
        if (value != nullptr && *value != '\0') set_option(options, name, value);
      } else {
        const auto number = static_cast<double>(value);
        if ((row.unset == Unset::zero && number == 0) || (row.unset == Unset::negative && number < 0)) return;
        if (row.unset == Unset::nan && std::isnan(number)) return;
        const bool is_truth = options.at(name).syntax.type == OptionType::truth;
        set_option(options, name, (is_truth ? fmt::to_string(number != 0) : fmt::to_string(value)).c_str());
      }
    };
    std::visit(apply, row.member);
  }
}

inline double default_number(const Option& option, Unset unset) {
  switch (unset) {
    case Unset::zero: return 0;
    case Unset::negative: return -1;
    case Unset::nan: return NAN;
    case Unset::infinity: return INFINITY;
    case Unset::never: break;
  }
  return option.syntax.type == OptionType::truth ? option.value == "true"
                                                 : rule::kAnyNumber.parse(option.value).value();
}

// What an _init function gives. Its strings stay NULL.
template <class Struct, std::size_t kCount>
Struct default_struct(const StructField<Struct> (&fields)[kCount], const Options& options, Struct defaults = {}) {
  for (const StructField<Struct>& row : fields) {
    const auto fill = [&]<class Value>(Value Struct::* member) {
      if constexpr (!std::is_pointer_v<Value>) {
        defaults.*member = static_cast<Value>(default_number(options.at(row.option), row.unset));
      }
    };
    std::visit(fill, row.member);
  }
  return defaults;
}

}  // namespace myna::capi
