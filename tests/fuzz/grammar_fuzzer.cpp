// An input is a JSON Schema, or else GRAMMAR§TEXT. Random texts are written under it, as a model would write them.

#include <chrono>
#include <random>

#include "text/grammar/grammar_matcher.h"
#include "text/grammar/token_mask.h"
#include "text/schema/json_schema.h"
#include "text/schema/schema.h"
#include "text/utf8.h"
#include "text_checks.h"

namespace myna::fuzz {
namespace {

using Clock = std::chrono::steady_clock;
using State = GrammarMatcher::State;

constexpr int kControlToken = 0;

// With tokens that begin or end inside a character.
const std::vector<std::string>& pieces() {
  static const std::vector<std::string> all = [] {
    std::vector<std::string> list{"<end>", "<a>", "",     "ab", "ab",   "\":",  "\"}",  "null", "12",       "\\n",
                                  "\n",    "é",   "\xC3", "€",  "\xA9", "\xED", "\xA0", "😀",   "\x82\xAC", "\xE2"};
    for (char byte = ' '; byte <= '~'; ++byte) list.emplace_back(1, byte);
    return list;
  }();
  return all;
}

const TokenTrie& trie() {
  static const TokenTrie tokens(pieces(), {&kControlToken, 1});
  return tokens;
}

class Writer {
 public:
  Writer(const Grammar& grammar, std::string_view seed, std::size_t cache_bytes = 32 << 20)
      : matcher_(grammar, trie(), cache_bytes), random_(std::hash<std::string_view>()(seed)) {}

  // Goes on after `start`. Nothing if no whole match is reached. `choices` are the tokens taken, whatever the outcome.
  std::optional<std::string> write(std::string_view start, int most_tokens, std::vector<int>& choices) {
    State state = matcher_.advance(matcher_.start(), start);
    std::string text(start);
    // Each step may take its whole limit of work, so the writer stops early, and a time-out is the fault of one step.
    const auto deadline = Clock::now() + std::chrono::milliseconds(100);
    while (std::ssize(choices) < most_tokens && Clock::now() < deadline) {
      const std::optional<int> token = choose(state);
      if (matcher_.can_end(state) && (!token || random_() % 4 == 0)) return text;
      if (!token) break;
      choices.push_back(*token);
      text += pieces()[*token];
      state = after(state, *token);
      check(!state.rejected(), "an allowed token is accepted");
    }
    return std::nullopt;
  }

 private:
  State after(const State& state, int token) {
    const std::string& piece = pieces()[token];
    State spelled;
    if (!piece.empty())
      spelled = token == kControlToken ? matcher_.advance_by_literals(state, piece) : matcher_.advance(state, piece);
    return matcher_.either(spelled, matcher_.advance_by_reference(state, token));
  }

  std::optional<int> choose(const State& state) {
    const std::span<const std::uint32_t> mask = matcher_.allowed_tokens(state);
    const int tried = static_cast<int>(random_() % pieces().size());
    check(mask_has(mask, tried) != after(state, tried).rejected(), "the mask agrees with the text");
    std::vector<int> allowed;
    for (int token = 0; token < std::ssize(pieces()); ++token) {
      const bool closes = pieces()[token].find_first_of("\"]}") == 0;  // Favoured, so that JSON comes to an end.
      if (mask_has(mask, token)) allowed.insert(allowed.end(), closes ? 15 : 1, token);
    }
    return allowed.empty() ? std::nullopt : std::optional(allowed[random_() % allowed.size()]);
  }

  GrammarMatcher matcher_;
  std::mt19937 random_;
};

void try_gbnf(std::string_view input) {
  std::string_view start = input;
  const Grammar grammar(take_part(start), "root", pieces());
  start = start.substr(0, 32);
  std::vector<int> cached, uncached;
  Writer(grammar, input).write(start, 12, cached);
  Writer(grammar, input, /*cache_bytes=*/2000).write(start, 6, uncached);
  const auto [first, second] = std::ranges::mismatch(cached, uncached);
  check(first == cached.end() || second == uncached.end(), "dropping the cache changes nothing");
}

// The JSON library would round such a number, and it could then seem to break a bound.
bool has_long_number(std::string_view text) {
  const auto is_digit = [](char byte, char /*any*/) { return byte == '.' || (byte >= '0' && byte <= '9'); };
  return !std::ranges::search_n(text, 17, '0', is_digit).empty();
}

void try_schema(const Json& source, std::string_view input) {
  const std::optional<Grammar> grammar = compile_written(json_schema_to_gbnf(source));
  if (!grammar) return;
  std::vector<int> choices;
  const std::optional<std::string> text = Writer(*grammar, input).write("", 60, choices);
  if (!text) return;
  check(is_valid_utf8(*text) && Json::accept(*text), fmt::format("what a schema admits is JSON: {}", *text));
  schema::Budget budget;
  const auto schemas = schema::read_schemas(source, budget, nullptr);
  check(has_long_number(*text) || schema::is_valid(Json::parse(*text), &schemas.front(), budget),
        fmt::format("what a schema admits is valid: {}", *text));
}

}  // namespace

void try_input(std::string_view input) {
  const std::optional<Json> source = input.starts_with('{') ? parse_json(input) : std::nullopt;
  succeeds([&] { source ? try_schema(*source, input) : try_gbnf(input); });
}

}  // namespace myna::fuzz
