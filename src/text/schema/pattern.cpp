#include "text/schema/pattern.h"

#include <ranges>
#include <set>
#include <utility>

#include "text/schema/regex_parser.h"

namespace myna::schema {
namespace {

using enum Regex::Kind;

// Thompson's construction, made deterministic. A look-ahead is a machine of its own, which a thread carries along
// as a promise about the rest of the text.
class Machine {
 public:
  // `is_at_start` says whether the machine begins where the text does, for the sake of ^.
  static Language language(const Regex& regex, bool is_anchored, bool is_at_start, Budget& budget) {
    Machine machine(budget);
    int entry = machine.compile(regex, machine.skip_anything(kMatch));
    if (!is_anchored) entry = machine.skip_anything(entry);
    const auto step = [&](const Threads& threads, char32_t letter) { return machine.step(threads, letter); };
    return explore(
        machine.expand({{entry, {}}}, is_at_start), machine.cuts_, step,
        [&](const Threads& threads) { return machine.accepts(threads); }, budget);
  }

 private:
  static constexpr int kMatch = 0;

  struct Node {
    Regex::Kind kind;  // character, choice, start or ahead.
    int next = 0;
    int other = 0;  // A choice's second way; a look-ahead's language inside the text, with that for its start next.
    const std::vector<gbnf::CharacterRange>* ranges = nullptr;
  };

  using Promises = std::set<std::pair<int, int>>;  // A language, and its state.
  using Thread = std::pair<int, Promises>;
  using Threads = std::set<Thread>;

  explicit Machine(Budget& budget) : budget_(budget) {}

  int emit(Node node) {
    budget_.spend(16);
    nodes_.push_back(node);
    return static_cast<int>(nodes_.size()) - 1;
  }

  int skip_anything(int next) {
    const int loop = emit({choice, next});
    const int any = emit({.kind = character, .next = loop, .ranges = &anything_});
    nodes_[loop].other = any;
    return loop;
  }

  int compile(const Regex& regex, int next) {
    budget_.spend(1);
    switch (regex.kind) {
      case character:
        budget_.spend(regex.ranges.size());
        for (const auto [low, high] : regex.ranges) cuts_.insert(cuts_.end(), {low, high + 1});
        return emit({.kind = character, .next = next, .ranges = &regex.ranges});
      case sequence:
        for (const Regex& item : std::views::reverse(regex.children)) next = compile(item, next);
        return next;
      case repetition: return compile_repetition(regex, next);
      case start: return emit({start, next});
      case end:
      case ahead:
      case not_ahead: return emit({ahead, next, add_look_ahead(regex)});
      case choice: break;
    }
    int first = compile(regex.children[0], next);
    for (const Regex& other : std::span(regex.children).subspan(1)) first = emit({choice, first, compile(other, next)});
    return first;
  }

  int compile_repetition(const Regex& regex, int next) {
    int first = next;
    if (regex.max == gbnf::kUnbounded) {
      first = emit({choice, next});
      const int body = compile(regex.children[0], first);
      nodes_[first].other = body;
    }
    for (int copy = regex.min; copy < regex.max; ++copy)
      first = emit({choice, next, compile(regex.children[0], first)});
    for (int copy = 0; copy < regex.min; ++copy) first = compile(regex.children[0], first);
    return first;
  }

  int add_look_ahead(const Regex& regex) {
    for (const bool is_at_start : {false, true}) {
      Language rest = regex.kind == end ? texts_of_length(0, 0, budget_)
                                        : minimized(language(regex.children[0], true, is_at_start, budget_), budget_);
      cuts_.insert(cuts_.end(), rest.cuts.begin(), rest.cuts.end());
      look_aheads_.push_back(regex.kind == not_ahead ? complement(rest, budget_) : std::move(rest));
    }
    return static_cast<int>(look_aheads_.size()) - 2;
  }

  // Runs threads up to their next characters.
  Threads expand(std::vector<Thread> pending, bool is_at_start) {
    Threads seen;
    while (!pending.empty()) {
      auto [at, promises] = std::move(pending.back());
      pending.pop_back();
      budget_.spend(2 + promises.size());
      if (!seen.emplace(at, promises).second || at == kMatch) continue;
      const Node& node = nodes_[at];
      if (node.kind == character || (node.kind == start && !is_at_start)) continue;
      if (node.kind == choice) pending.emplace_back(node.other, promises);
      if (node.kind == ahead)
        promises.emplace(node.other + is_at_start, look_aheads_[node.other + is_at_start].start());
      pending.emplace_back(node.next, std::move(promises));
    }
    std::erase_if(seen,
                  [&](const Thread& each) { return each.first != kMatch && nodes_[each.first].kind != character; });
    // Once a match is certain, nothing else matters.
    const Thread matched{kMatch, {}};
    if (seen.contains(matched)) return {matched, {kAfterMatch, {}}};
    return seen;
  }

  std::optional<Threads> step(const Threads& threads, char32_t letter) {
    std::vector<Thread> moved;
    budget_.spend(threads.size() / 4);
    for (const auto& [at, promises] : threads) {
      if (at == kMatch) continue;
      const auto range = std::ranges::lower_bound(*nodes_[at].ranges, letter, {}, &gbnf::CharacterRange::high);
      if (range == nodes_[at].ranges->end() || letter < range->low) continue;
      Promises kept;
      for (const auto& [which, state] : promises) kept.emplace(which, look_aheads_[which].step(state, letter));
      if (std::ranges::none_of(kept, [](const auto& promise) { return promise.second == Language::kDead; })) {
        moved.emplace_back(nodes_[at].next, std::move(kept));
      }
    }
    return moved.empty() ? std::nullopt : std::optional(expand(std::move(moved), false));
  }

  bool accepts(const Threads& threads) const {
    const auto is_kept = [&](const auto& promise) { return look_aheads_[promise.first].accepts(promise.second); };
    return std::ranges::any_of(threads, [&](const Thread& thread) {
      return thread.first == kMatch && std::ranges::all_of(thread.second, is_kept);
    });
  }

  static constexpr int kAfterMatch = 2;  // The node that skips the text after a match, which is compiled first.

  Budget& budget_;
  std::vector<gbnf::CharacterRange> anything_ = gbnf::complement({});
  std::vector<Node> nodes_{1};
  std::vector<char32_t> cuts_;
  std::vector<Language> look_aheads_;
};

}  // namespace

Language pattern_language(std::string_view pattern, Budget& budget) {
  budget.spend(32 * pattern.size());  // For parsing, in which three bytes can name hundreds of ranges.
  const Language language =
      Machine::language(parse_regex(pattern), /*is_anchored=*/false, /*is_at_start=*/true, budget);
  constexpr std::size_t kMaxMinimized = 400;  // Beyond this it may cost more than it saves.
  return language.states.size() <= kMaxMinimized ? minimized(language, budget) : language;
}

}  // namespace myna::schema
