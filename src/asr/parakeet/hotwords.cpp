#include "asr/parakeet/hotwords.h"

#include <utf8proc.h>

#include <algorithm>
#include <set>

#include "core/error.h"
#include "formats/excerpt.h"
#include "text/characters.h"
#include "text/utf8.h"

namespace myna {
namespace {

// A longer word is less likely to fit by chance, so it earns more, up to a limit for each word.
constexpr float kLetterBonus = 1;
constexpr int kRewardedLetters = 10;

// Each with single spaces between its words.
std::vector<std::u32string> phrases_of(std::string_view list) {
  const bool has_separators = trim(list).find_first_of(",;\n") != std::string_view::npos;
  std::vector<std::u32string> phrases(1);
  bool after_space = false;
  for (const char32_t character : code_points(list)) {
    const bool is_space = characters::is_space(character);
    if (character == U',' || character == U';' || character == U'\n' || (is_space && !has_separators)) {
      phrases.emplace_back();
    } else if (!is_space) {
      if (after_space && !phrases.back().empty()) phrases.back() += U' ';
      phrases.back() += character;
    }
    after_space = is_space;
  }
  std::erase(phrases, U"");
  return phrases;
}

bool starts_with_letter(std::string_view piece) {
  return !piece.empty() && characters::is_alphanumeric(code_points(piece).front());
}

}  // namespace

HotwordTree::HotwordTree(std::string_view list, const ParakeetVocabulary& vocabulary) : vocabulary_(vocabulary) {
  require(list.size() <= kMaxBytes, "the hotwords take {} bytes, expected at most {}", list.size(), kMaxBytes);
  std::vector<std::u32string> phrases = phrases_of(list);
  if (phrases.empty()) return;
  std::set<char32_t> letters{U' '};
  for (int token = 0; token < vocabulary.size(); ++token) {
    if (const std::u32string piece = code_points(vocabulary.piece(token)); piece.size() == 1) letters.insert(piece[0]);
  }
  for (std::u32string& phrase : phrases) {
    require(std::ranges::all_of(phrase, [&](char32_t letter) { return letters.contains(letter); }),
            "this model cannot write the hotword {}, because it lacks some of its characters",
            excerpt(to_utf8(phrase)));
    phrase.insert(0, 1, U' ');
    add(to_utf8(phrase));
    phrase[1] = utf8proc_totitle(static_cast<utf8proc_int32_t>(phrase[1]));  // As at the start of a sentence.
    add(to_utf8(phrase));
  }
  // A node comes after its parent, so one pass hands down what has been earned.
  for (const Node& node : nodes_) {
    for (const auto& [byte, child] : node.children)
      nodes_[child].earned = node.ends_phrase && byte == ' ' ? node.bonus : node.earned;
  }
}

void HotwordTree::add(std::string_view phrase) {
  int node = kRoot;
  int letters = 0;  // Of the current word.
  for (const char byte : phrase) {
    const bool starts_letter = byte != ' ' && (byte & 0xC0) != 0x80;
    letters = byte == ' ' ? 0 : letters + int{starts_letter};
    const float bonus = nodes_[node].bonus + (starts_letter && letters <= kRewardedLetters ? kLetterBonus : 0);
    const auto [child, is_new] = nodes_[node].children.try_emplace(byte, static_cast<int>(nodes_.size()));
    node = child->second;
    if (is_new) nodes_.push_back({.bonus = bonus});
  }
  nodes_[node].ends_phrase = true;
}

int HotwordTree::walk(int node, std::string_view bytes) const {
  for (const char byte : bytes) {
    const auto child = nodes_[node].children.find(byte);
    if (child == nodes_[node].children.end()) return -1;
    node = child->second;
  }
  return node;
}

HotwordTree::Move HotwordTree::follow(int node, std::string_view piece) const {
  if (const int next = walk(node, piece); next >= 0) return {next, nodes_[next].bonus - nodes_[node].bonus};
  // A phrase that runs on into a longer word was not said.
  const float lost =
      node != kRoot && starts_with_letter(piece) ? nodes_[node].bonus - nodes_[node].earned : unearned(node);
  const int next = std::max(kRoot, walk(kRoot, piece));
  return {next, nodes_[next].bonus - lost};
}

const TokenSet& HotwordTree::continuations(int node) {
  TokenSet& tokens = continuations_[node];
  if (tokens.empty()) {
    tokens = vocabulary_.tokens_where([&](int token) {
      return walk(node, vocabulary_.piece(token)) >= 0 || walk(kRoot, vocabulary_.piece(token)) >= 0;
    });
  }
  return tokens;
}

}  // namespace myna
