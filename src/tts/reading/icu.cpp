#include "tts/reading/icu.h"

#include <unicode/uchar.h>
#include <unicode/unum.h>
#include <unicode/ures.h>
#include <unicode/uscript.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "core/error.h"
#include "core/platform/libraries.h"
#include "core/shared_library.h"
#include "text/utf8.h"

// ICU's headers add its version to each function's name, and this lets them do so before the name is quoted.
#define MYNA_IMPORT_VERSIONED(library, name) MYNA_IMPORT(library, name)

namespace myna::reading {
namespace {

struct Icu {
  SharedLibrary library{library_file_name("icui18n", U_ICU_VERSION_MAJOR_NUM)};  // It brings ICU's other libraries.
  MYNA_IMPORT_VERSIONED(library, u_charDigitValue);
  MYNA_IMPORT_VERSIONED(library, u_errorName);
  MYNA_IMPORT_VERSIONED(library, ures_close);
  MYNA_IMPORT_VERSIONED(library, ures_open);
  MYNA_IMPORT_VERSIONED(library, uscript_getCode);
  MYNA_IMPORT_VERSIONED(library, uscript_getName);
  MYNA_IMPORT_VERSIONED(library, uscript_getScript);
  MYNA_IMPORT_VERSIONED(library, unum_close);
  MYNA_IMPORT_VERSIONED(library, unum_formatInt64);
  MYNA_IMPORT_VERSIONED(library, unum_open);
  MYNA_IMPORT_VERSIONED(library, unum_setTextAttribute);
};

const Icu& icu_library() {
  static const Icu library;
  return library;
}

using NumberFormat = std::unique_ptr<UNumberFormat, void (*)(UNumberFormat*)>;

}  // namespace

// For a language that it does not know, ICU would spell in that of the environment.
bool can_spell_numbers(const std::string& language) {
  UErrorCode status = U_ZERO_ERROR;
  icu_library().ures_close(icu_library().ures_open("ICUDATA-rbnf", language.c_str(), &status));
  return U_SUCCESS(status) && status != U_USING_DEFAULT_WARNING;
}

std::string spell_number(const std::string& language, std::int64_t number, std::string_view form) {
  const Icu& library = icu_library();
  static std::mutex mutex;
  static std::map<std::string, NumberFormat> formats;
  const std::scoped_lock lock(mutex);

  UErrorCode status = U_ZERO_ERROR;
  NumberFormat& format = formats.try_emplace(language, nullptr, library.unum_close).first->second;
  if (!format) format.reset(library.unum_open(UNUM_SPELLOUT, nullptr, 0, language.c_str(), nullptr, &status));
  const std::u16string rule_set = u"%spellout-" + std::u16string(form.begin(), form.end());
  library.unum_setTextAttribute(format.get(), UNUM_DEFAULT_RULESET, rule_set.c_str(), -1, &status);
  std::array<UChar, 512> words{};
  const int length = library.unum_formatInt64(format.get(), number, words.data(), words.size(), nullptr, &status);
  require(U_SUCCESS(status), "ICU cannot spell {} in the language {}: {}", number, language,
          library.u_errorName(status));

  std::u32string spelled;
  for (int at = 0; at < length;) {
    UChar32 letter = 0;
    U16_NEXT(words, at, length, letter);
    constexpr UChar32 kSoftHyphen = 0xAD;  // It marks the parts of a German number.
    if (letter != kSoftHyphen) spelled += static_cast<char32_t>(letter);
  }
  return to_utf8(spelled);
}

int digit_value(char32_t digit) { return std::max(0, icu_library().u_charDigitValue(static_cast<UChar32>(digit))); }

std::string foreign_script(const std::string& language, char32_t letter) {
  const Icu& library = icu_library();
  UErrorCode status = U_ZERO_ERROR;
  const UScriptCode script = library.uscript_getScript(static_cast<UChar32>(letter), &status);
  // Every phonemizer reads Latin letters, if need be as English.
  if (script == USCRIPT_LATIN || script == USCRIPT_COMMON || script == USCRIPT_INHERITED) return "";
  std::array<UScriptCode, 8> scripts{};
  const int count = library.uscript_getCode(language.c_str(), scripts.data(), scripts.size(), &status);
  if (U_FAILURE(status) || count == 0) return "";  // Nothing is known of the language.
  const auto is_same = [script](UScriptCode own) {
    return own == script ||
           (script == USCRIPT_HAN && (own == USCRIPT_SIMPLIFIED_HAN || own == USCRIPT_TRADITIONAL_HAN));
  };
  return std::ranges::any_of(std::span(scripts).first(count), is_same) ? "" : library.uscript_getName(script);
}

}  // namespace myna::reading
