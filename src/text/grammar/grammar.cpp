#include "text/grammar/grammar.h"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <tuple>
#include <utility>

#include "core/error.h"
#include "formats/excerpt.h"
#include "text/grammar/gbnf_parser.h"
#include "text/utf8.h"
#include "text/work_limit.h"

namespace myna {
namespace {

using gbnf::CharacterRange;
using gbnf::Expression;
using Instruction = Grammar::Instruction;
using enum Instruction::Kind;

constexpr std::size_t kMaxParts = work_limit(2'000'000);

// The character to cut after, or none if the UTF-8 forms of `range` are already just a range for each byte.
std::optional<char32_t> find_utf8_cut(CharacterRange range) {
  const auto [low, high] = range;
  for (const char32_t last_of_its_length : {0x7F, 0x7FF, 0xFFFF}) {
    if (low <= last_of_its_length && last_of_its_length < high) return last_of_its_length;
  }
  // Once the ends differ in one byte, every later byte must run through all of its values.
  for (const char32_t later_bits : {0x3F, 0xFFF, 0x3FFFF}) {
    if (high <= 0x7F || (low | later_bits) == (high | later_bits)) break;
    if ((low & later_bits) != 0) return low | later_bits;
    if ((high & later_bits) != later_bits) return (high & ~later_bits) - 1;
  }
  return std::nullopt;
}

void split_for_utf8(CharacterRange range, std::vector<CharacterRange>& pieces) {
  if (const std::optional<char32_t> cut = find_utf8_cut(range)) {
    split_for_utf8({range.low, *cut}, pieces);
    split_for_utf8({*cut + 1, range.high}, pieces);
  } else {
    pieces.push_back(range);
  }
}

// Builds a program from back to front: each method takes the instruction that follows, and returns its own first.
class Compiler {
 public:
  explicit Compiler(std::vector<Instruction>& program) : program_(program) {}

  int emit(Instruction instruction) {
    count_part();
    program_.push_back(instruction);
    return static_cast<int>(program_.size()) - 1;
  }

  int compile(const Expression& expression, int next) {
    count_part();  // An expression may emit nothing, yet repeating it takes time.
    switch (expression.kind) {
      case Expression::Kind::character: return compile_character(expression.ranges, next);
      case Expression::Kind::reference: return emit({.kind = call, .next = next, .other = expression.rule});
      case Expression::Kind::token:
        return emit({.kind = expression.is_negated ? other_token : token, .next = next, .other = expression.token});
      case Expression::Kind::sequence: return compile_sequence(expression.children, next);
      case Expression::Kind::repetition: return compile_repetition(expression, next);
      case Expression::Kind::choice: break;
    }
    std::vector<Sequence> alternatives;
    alternatives.reserve(expression.children.size());
    for (const Expression& alternative : expression.children) alternatives.emplace_back(alternative.children);
    return compile_choice(alternatives, next, 0);
  }

 private:
  using Sequence = std::span<const Expression>;

  void count_part() {
    require(++parts_ <= kMaxParts,
            "the grammar has more than the limit of {} parts once its repetitions are written out", kMaxParts);
  }

  int fork_to(std::span<const int> entries) {
    int first = entries.front();
    for (const int entry : entries.subspan(1)) first = emit({.kind = fork, .next = first, .other = entry});
    return first;
  }

  int compile_sequence(Sequence items, int next) {
    for (const Expression& item : std::views::reverse(items)) next = compile(item, next);
    return next;
  }

  // Alternatives share their first characters, so a list of thousands of words costs a step no more than a short one.
  int compile_choice(const std::vector<Sequence>& alternatives, int next, int shared_length) {
    constexpr int kMaxSharedLength = 32;  // Bounds the recursion.
    std::vector<int> entries;
    std::map<std::vector<CharacterRange>, std::vector<Sequence>> tails_by_first;
    for (const Sequence items : alternatives) {
      const bool may_share = alternatives.size() > 1 && shared_length < kMaxSharedLength && !items.empty();
      if (may_share && items.front().kind == Expression::Kind::character) {
        count_part();
        tails_by_first[items.front().ranges].push_back(items.subspan(1));
      } else {
        entries.push_back(compile_sequence(items, next));
      }
    }
    for (const auto& [first, tails] : tails_by_first) {
      entries.push_back(compile_character(first, compile_choice(tails, next, shared_length + 1)));
    }
    return fork_to(entries);
  }

  int compile_repetition(const Expression& repetition, int next) {
    const Expression& item = repetition.children.front();
    int first = next;
    int required = repetition.min;
    if (repetition.max == gbnf::kUnbounded) {
      const int loop = emit({.kind = fork, .next = next});
      const int body = compile(item, loop);
      program_[loop].other = body;
      // The loop's body serves as the last required copy, or nested + marks would double the size at each level.
      first = repetition.min > 0 ? body : loop;
      required = repetition.min - 1;
    }
    for (int copy = repetition.min; copy < repetition.max; ++copy) {
      first = emit({.kind = fork, .next = next, .other = compile(item, first)});
    }
    for (int copy = 0; copy < required; ++copy) first = compile(item, first);
    return first;
  }

  int compile_character(const std::vector<CharacterRange>& ranges, int next) {
    std::vector<CharacterRange> pieces;
    for (const CharacterRange range : ranges) split_for_utf8(range, pieces);

    const bool is_literal = ranges.front().low == ranges.back().high;
    std::map<std::tuple<char, char, int>, int> emitted;  // Pieces share their last bytes.
    std::vector<int> entries;
    for (const CharacterRange piece : pieces) {
      const std::string low = to_utf8(piece.low);
      const std::string high = to_utf8(piece.high);
      int first = next;
      for (std::size_t at = low.size(); at-- > 0;) {
        const auto [known, is_new] = emitted.try_emplace({low[at], high[at], first});
        if (is_new)
          known->second =
              emit({byte, static_cast<std::uint8_t>(low[at]), static_cast<std::uint8_t>(high[at]), is_literal, first});
        first = known->second;
      }
      entries.push_back(first);
    }
    return fork_to(entries);
  }

  std::vector<Instruction>& program_;
  std::size_t parts_ = 0;
};

// Follows each rule as far as it gets without reading a byte, to fill in `matches_empty` and `height`. Returns a rule
// that reaches itself on the way, if there is one. Calls can nest too deeply for recursion.
std::optional<int> find_left_recursion(const std::vector<Instruction>& program, std::vector<Grammar::Rule>& rules) {
  struct Visit {
    int rule;
    std::vector<int> pending;  // Instructions.
  };
  std::vector<Visit> visits;
  std::vector<bool> is_started(rules.size());
  std::vector<bool> is_followed(program.size());
  const auto start = [&](int rule) {
    is_started[rule] = true;
    visits.push_back({rule, {rules[rule].entry}});
  };

  int finished = 0;
  for (int outermost = 0; outermost < std::ssize(rules); ++outermost) {
    if (!is_started[outermost]) start(outermost);
    while (!visits.empty()) {
      auto& [rule, pending] = visits.back();
      if (pending.empty()) {
        rules[rule].height = ++finished;
        visits.pop_back();
        continue;
      }
      const int at = pending.back();
      const Instruction& step = program[at];
      if (step.kind == call && rules[step.other].height == 0) {
        if (is_started[step.other]) return step.other;
        start(step.other);
        continue;
      }
      pending.pop_back();
      if (is_followed[at]) continue;
      is_followed[at] = true;
      if (step.kind == finish) rules[rule].matches_empty = true;
      if (step.kind == fork) pending.insert(pending.end(), {step.next, step.other});
      if (step.kind == call && rules[step.other].matches_empty) pending.push_back(step.next);
    }
  }
  return std::nullopt;
}

}  // namespace

Grammar::Grammar(std::string_view gbnf, std::string_view root, std::span<const std::string> vocabulary) {
  const std::vector<gbnf::Definition> definitions = gbnf::parse(gbnf, vocabulary);
  const auto root_definition = std::ranges::find(definitions, root, &gbnf::Definition::name);
  require(root_definition != definitions.end(), "the grammar has no rule named {}", excerpt(root));

  Compiler compiler(program_);
  for (const gbnf::Definition& definition : definitions) {
    rules_.push_back({.entry = compiler.compile(definition.body, compiler.emit({.kind = finish}))});
  }
  const auto root_rule = static_cast<int>(root_definition - definitions.begin());
  entry_ = compiler.emit({.kind = call, .next = compiler.emit({.kind = accept}), .other = root_rule});

  if (const std::optional<int> rule = find_left_recursion(program_, rules_)) {
    const gbnf::Definition& definition = definitions[*rule];
    gbnf::fail_at(gbnf, definition.offset,
                  "rule " + excerpt(definition.name) + " is left-recursive; write it with * or +");
  }
}

}  // namespace myna
