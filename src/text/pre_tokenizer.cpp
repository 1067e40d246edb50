#include "text/pre_tokenizer.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "core/error.h"

namespace myna {
namespace {

PCRE2_SPTR code_units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

}  // namespace

PreTokenizer::PreTokenizer(std::string_view pattern) : code_(nullptr, pcre2_code_free) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  code_.reset(pcre2_compile(code_units(pattern), pattern.size(), PCRE2_UTF | PCRE2_UCP | PCRE2_ANCHORED, &error,
                            &offset, nullptr));
  require(code_ != nullptr, "the tokenizer's pattern is invalid at byte {} (PCRE2 error {})", offset, error);
  pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);  // Where the system forbids this, PCRE2 interprets the pattern.
}

std::vector<std::string_view> PreTokenizer::split(std::string_view text) const {
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(pcre2_match_data_create(1, nullptr),
                                                                             pcre2_match_data_free);
  // Checking the encoding would read the rest of the text again for every word.
  constexpr auto kOptions = PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY;
  std::vector<std::string_view> words;
  for (std::size_t start = 0; start < text.size(); start += words.back().size()) {
    const int result = pcre2_match(code_.get(), code_units(text), text.size(), start, kOptions, match.get(), nullptr);
    require(result >= 0, "the tokenizer's pattern fails at byte {} of the text (PCRE2 error {})", start, result);
    words.push_back(text.substr(start, pcre2_get_ovector_pointer(match.get())[1] - start));
  }
  return words;
}

}  // namespace myna
