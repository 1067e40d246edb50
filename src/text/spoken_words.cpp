#include "text/spoken_words.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>
#include <utility>

#include "text/characters.h"
#include "text/utf8.h"

namespace myna {
namespace {

using Words = std::vector<std::string>;
using Spelling = std::pair<std::string_view, std::string_view>;

constexpr auto kUnits = std::to_array<std::string_view>(
    {"zero", "one",    "two",    "three",    "four",     "five",    "six",     "seven",     "eight",    "nine",
     "ten",  "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"});
constexpr auto kTens =
    std::to_array<std::string_view>({"twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"});
constexpr auto kScales = std::to_array<std::pair<std::int64_t, std::string_view>>(
    {{1'000'000'000, "billion"}, {1'000'000, "million"}, {1000, "thousand"}, {100, "hundred"}});
constexpr std::size_t kMostDigits = 12;

constexpr auto kOrdinals = std::to_array<Spelling>({{"one", "first"},
                                                    {"two", "second"},
                                                    {"three", "third"},
                                                    {"five", "fifth"},
                                                    {"eight", "eighth"},
                                                    {"nine", "ninth"},
                                                    {"twelve", "twelfth"}});
constexpr auto kShortForms = std::to_array<Spelling>({{"mr", "mister"},
                                                      {"mrs", "missus"},
                                                      {"dr", "doctor"},
                                                      {"prof", "professor"},
                                                      {"vs", "versus"},
                                                      {"ok", "okay"},
                                                      {"%", "percent"},
                                                      {"&", "and"}});
constexpr auto kCurrencies = std::to_array<Spelling>({{"$", "dollar"}, {"£", "pound"}, {"€", "euro"}});

// Empty if the table lacks it.
template <class Table>
std::string look_up(const Table& table, std::string_view key) {
  const auto* found = std::ranges::find(table, key, &Spelling::first);
  return std::string(found == table.end() ? "" : found->second);
}

void say_number(std::int64_t number, Words& words) {
  for (const auto& [scale, name] : kScales) {
    if (number < scale) continue;
    say_number(number / scale, words);
    words.emplace_back(name);
    number %= scale;
    if (number == 0) return;
  }
  if (number >= 20) {
    words.emplace_back(kTens[number / 10 - 2]);
    number %= 10;
    if (number == 0) return;
  }
  words.emplace_back(kUnits[number]);
}

void say_each_digit(std::string_view digits, Words& words) {
  for (const char digit : digits) words.emplace_back(kUnits[digit - '0']);
}

// The second half of a year or a time.
void say_pair(std::int64_t number, Words& words) {
  if (number < 10) words.emplace_back("oh");
  say_number(number, words);
}

void say_whole_number(std::string digits, Words& words) {
  const bool has_commas = std::erase(digits, ',') > 0;
  if (digits.size() > kMostDigits || digits.starts_with('0')) return say_each_digit(digits, words);
  const std::int64_t number = std::stoll(digits);
  const bool is_year = !has_commas && ((number >= 1100 && number < 2000) || (number >= 2010 && number < 2100));
  if (!is_year) return say_number(number, words);
  say_number(number / 100, words);
  if (number % 100 != 0) return say_pair(number % 100, words);
  words.emplace_back("hundred");
}

std::string ordinal_of(const std::string& number) {
  if (std::string irregular = look_up(kOrdinals, number); !irregular.empty()) return irregular;
  return number.ends_with('y') ? number.substr(0, number.size() - 1) + "ieth" : number + "th";
}

std::u32string folded(std::string_view bytes) {
  std::string text = valid_utf8(bytes);
  std::ranges::replace(text, '\0', ' ');
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> result(
      utf8proc_NFKC_Casefold(reinterpret_cast<const utf8proc_uint8_t*>(text.c_str())), &std::free);
  if (!result) throw std::bad_alloc();
  std::u32string letters = code_points(reinterpret_cast<const char*>(result.get()));
  std::ranges::replace(letters, U'’', U'\'');
  return letters;
}

class WordReader {
 public:
  explicit WordReader(std::string_view text) : text_(folded(text)) {}

  Words read() && {
    while (at_ < text_.size()) {
      if (characters::is_ascii_digit(peek())) {
        read_number();
      } else if (is_in_word(peek())) {
        add(read_word());
      } else {
        read_single_character();
      }
    }
    return std::move(words_);
  }

 private:
  static bool is_in_word(char32_t character) {
    return characters::is_alphanumeric(character) && !characters::is_ascii_digit(character) &&
           !characters::is_chinese_or_japanese(character);
  }

  char32_t peek(std::size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : 0; }

  std::size_t digits_after(char32_t mark) const {
    std::size_t count = 0;
    while (peek() == mark && characters::is_ascii_digit(peek(count + 1))) ++count;
    return count;
  }

  std::string read_digits() {
    std::string digits;
    while (characters::is_ascii_digit(peek())) digits += static_cast<char>(text_[at_++]);
    return digits;
  }

  // An apostrophe within it stays, and "p.m." is "pm".
  std::string read_word() {
    std::u32string word;
    for (std::size_t run = 0;; ++at_) {
      if (is_in_word(peek()) || (peek() == '\'' && is_in_word(peek(1)))) {
        word += peek();
        ++run;
      } else if (peek() == '.' && run == 1 && is_in_word(peek(1)) && !is_in_word(peek(2))) {
        run = 0;
      } else {
        return to_utf8(word);
      }
    }
  }

  void read_single_character() {
    const char32_t character = text_[at_++];
    const std::string spelling = to_utf8(character);
    if (characters::is_alphanumeric(character) || !look_up(kShortForms, spelling).empty()) return add(spelling);
    const std::string currency = look_up(kCurrencies, spelling);
    if (currency.empty() || !characters::is_ascii_digit(peek())) return;
    const std::size_t before = words_.size();
    read_number();
    words_.push_back(words_.size() == before + 1 && words_.back() == "one" ? currency : currency + 's');
  }

  void read_number() {
    std::string digits = read_digits();
    while (digits_after(',') == 3) {
      ++at_;
      digits += ',' + read_digits();
    }
    say_whole_number(digits, words_);
    const std::u32string_view suffix = std::u32string_view(text_).substr(at_, 2);
    if (digits_after('.') > 0) {
      ++at_;
      words_.emplace_back("point");
      say_each_digit(read_digits(), words_);
    } else if (digits_after(':') == 2) {
      ++at_;
      if (const int minutes = std::stoi(read_digits()); minutes != 0) say_pair(minutes, words_);
    } else if ((suffix == U"st" || suffix == U"nd" || suffix == U"rd" || suffix == U"th") && !is_in_word(peek(2))) {
      at_ += 2;
      words_.back() = ordinal_of(words_.back());
    }
  }

  void add(const std::string& word) {
    const bool is_small_number = std::ranges::count(kUnits, word) + std::ranges::count(kTens, word) > 0;
    const bool follows_scale_and = words_.size() >= 2 && words_.back() == "and" &&
                                   (words_.end()[-2] == "hundred" || words_.end()[-2] == "thousand");
    if (is_small_number && follows_scale_and) words_.pop_back();  // "One hundred and five" is 105.
    const std::string long_form = look_up(kShortForms, word);
    words_.push_back(long_form.empty() ? word : long_form);
  }

  std::u32string text_;
  std::size_t at_ = 0;
  Words words_;
};

}  // namespace

std::vector<std::string> spoken_words(std::string_view text) { return WordReader(text).read(); }

}  // namespace myna
