#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// What reading asks of ICU. The first call loads it, so a text in plain words never does. Any thread may call these.
namespace myna::reading {

bool can_spell_numbers(const std::string& language);

// `form` names one of the language's rule sets in CLDR, such as "ordinal" or "cardinal-feminine".
std::string spell_number(const std::string& language, std::int64_t number, std::string_view form = "numbering");

// Of a decimal digit in any script.
int digit_value(char32_t digit);

// The name of the script of `letter`, such as "Han", if `language` is not written in it. Otherwise it is empty.
std::string foreign_script(const std::string& language, char32_t letter);

}  // namespace myna::reading
