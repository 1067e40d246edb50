#include "text/tokenizer/pre_tokenizer.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "core/error.h"
#include "formats/excerpt.h"

namespace myna {
namespace {

constexpr std::size_t kMaxPatterns = 32;

PCRE2_SPTR code_units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

// Tokenizers mean Unicode's White_Space by \s, but PCRE2's also takes U+180E.
std::string with_unicode_spaces(std::string_view pattern) {
  const std::string spaces = R"(\t-\r\x85\p{Z})";
  std::string result;
  bool in_class = false;
  while (!pattern.empty()) {
    const std::string_view item = pattern.substr(0, pattern.starts_with('\\') ? 2 : 1);
    pattern.remove_prefix(item.size());
    if (item == "[" || item == "]") in_class = item == "[";
    if (item == R"(\s)") {
      result += in_class ? spaces : "[" + spaces + "]";
    } else if (item == R"(\S)" && !in_class) {
      result += "[^" + spaces + "]";
    } else {
      result += item;
    }
  }
  return result;
}

std::shared_ptr<const pcre2_code> compile(std::string_view pattern) {
  const std::string source = with_unicode_spaces(pattern);
  int error = 0;
  PCRE2_SIZE offset = 0;
  // \C could cut a character in two.
  constexpr auto kOptions = PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C;
  const std::shared_ptr<pcre2_code> code(
      pcre2_compile(code_units(source), source.size(), kOptions, &error, &offset, nullptr), pcre2_code_free);
  require(code != nullptr, "the tokenizer's pattern {} is invalid (PCRE2 error {})", excerpt(pattern), error);
  pcre2_jit_compile(code.get(), PCRE2_JIT_COMPLETE);  // Where the system forbids this, PCRE2 interprets the pattern.
  return code;
}

void append_words(const pcre2_code& pattern, std::string_view text, pcre2_match_data& match,
                  pcre2_match_context& limits, std::vector<std::string_view>& words) {
  // Checking the encoding would read the rest of the text again for every word.
  constexpr auto kOptions = PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY;
  const PCRE2_SIZE* found = pcre2_get_ovector_pointer(&match);
  std::size_t done = 0;
  while (done < text.size()) {
    const int result = pcre2_match(&pattern, code_units(text), text.size(), done, kOptions, &match, &limits);
    if (result == PCRE2_ERROR_NOMATCH) return words.push_back(text.substr(done));
    require(result >= 0 && found[0] < found[1], "the tokenizer's pattern fails on this text (PCRE2 error {})", result);
    if (found[0] > done) words.push_back(text.substr(done, found[0] - done));
    words.push_back(text.substr(found[0], found[1] - found[0]));
    done = found[1];
  }
}

}  // namespace

PreTokenizer::PreTokenizer(const std::vector<std::string>& patterns) {
  require(patterns.size() <= kMaxPatterns, "the tokenizer has {} patterns, expected at most {}", patterns.size(),
          kMaxPatterns);
  for (const std::string& pattern : patterns) patterns_.push_back(compile(pattern));
}

std::vector<std::string_view> PreTokenizer::split(std::string_view text) const {
  if (text.empty()) return {};
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(pcre2_match_data_create(1, nullptr),
                                                                             pcre2_match_data_free);
  const std::unique_ptr<pcre2_match_context, void (*)(pcre2_match_context*)> limits(pcre2_match_context_create(nullptr),
                                                                                    pcre2_match_context_free);
  // Real patterns go back over a run of spaces once or twice, however long it is.
  pcre2_set_match_limit(limits.get(), 1'000'000 + 4 * text.size());
  std::vector<std::string_view> words{text};
  for (const auto& pattern : patterns_) {
    std::vector<std::string_view> shorter;
    for (const std::string_view word : words) append_words(*pattern, word, *match, *limits, shorter);
    words = std::move(shorter);
  }
  return words;
}

}  // namespace myna
