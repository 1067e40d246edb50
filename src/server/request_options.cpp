#include "server/request_options.h"

#include <algorithm>

#include "text/options/rules.h"

namespace myna::server {
namespace {

void read_field(const Field& field, const Option& option, const Spelling::Sentinel& sentinel) {
  if (!field || (field.json().is_string() && field.text().empty())) return;
  const bool is_listed = option.syntax.is_list && field.json().is_array();
  if (is_listed) option.set("");  // So that an empty list replaces the default too.
  for (const Field& item : is_listed ? field.elements(field.json().size()) : std::vector{field}) {
    std::string text = item.spelled_as(option.syntax);
    if (sentinel.means != nullptr && rule::Range{-1, sentinel.up_to}.parse(text)) {
      text = sentinel.means;
      if (text.empty()) continue;
    }
    try {
      option.set(text);
    } catch (const Error& error) {
      field.refuse_because(error.what());
    }
  }
}

}  // namespace

void read_options(const Field& fields, const Options& options, std::span<const Spelling> spellings) {
  for (const Option& option : options) {
    const auto respells = [&](const Spelling& spelling) { return spelling.field == option.name; };
    if (std::ranges::none_of(spellings, respells)) read_field(fields[option.name.c_str()], option, {});
  }
  for (const Spelling& spelling : spellings) {
    if (spelling.option.empty()) continue;
    const Option& option = options.at(spelling.option);
    read_field(fields[spelling.field], spelling.is_in_milliseconds ? in_milliseconds(option) : option,
               spelling.sentinel);
  }
}

}  // namespace myna::server
