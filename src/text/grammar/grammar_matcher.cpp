#include "text/grammar/grammar_matcher.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <numeric>
#include <optional>
#include <vector>

#include "text/grammar/grammar_stepper.h"
#include "text/grammar/token_mask.h"

namespace myna {
namespace {

using Kind = Grammar::Instruction::Kind;

// Numbers the runs of bytes that no instruction tells apart.
std::array<int, 256> classify_bytes(const Grammar& grammar) {
  std::array<int, 257> starts_run{};
  for (const Grammar::Instruction& instruction : grammar.program()) {
    if (instruction.kind == Kind::byte) starts_run[instruction.low] = starts_run[instruction.high + 1] = 1;
  }
  starts_run[0] = 0;
  std::array<int, 256> classes{};
  std::partial_sum(starts_run.begin(), starts_run.end() - 1, classes.begin());
  return classes;
}

struct ByteRange {
  int low, high;
};

// Every plain character (see TokenTrie) is one of these sequences of bytes.
const std::vector<std::vector<ByteRange>>& plain_character_forms() {
  constexpr ByteRange kTail{0x80, 0xBF};
  static const std::vector<std::vector<ByteRange>> forms{{{' ', '!'}},
                                                         {{'#', '['}},
                                                         {{']', 0x7F}},
                                                         {{0xC2, 0xDF}, kTail},
                                                         {{0xE0, 0xE0}, {0xA0, 0xBF}, kTail},
                                                         {{0xE1, 0xEC}, kTail, kTail},
                                                         {{0xED, 0xED}, {0x80, 0x9F}, kTail},
                                                         {{0xEE, 0xEF}, kTail, kTail},
                                                         {{0xF0, 0xF0}, {0x90, 0xBF}, kTail, kTail},
                                                         {{0xF1, 0xF3}, kTail, kTail, kTail},
                                                         {{0xF4, 0xF4}, {0x80, 0x8F}, kTail, kTail}};
  return forms;
}

}  // namespace

// A state of the automaton.
struct GrammarMatcher::Node : std::enable_shared_from_this<Node> {
  std::vector<Node*> next;  // By class of byte, then again for literals only. Null until it is needed.
  const GrammarThreads* threads = nullptr;
  bool can_end = false;
  std::vector<std::uint32_t> allowed;  // Empty until it is needed.
};

class GrammarMatcher::Automaton {
 public:
  Automaton(const Grammar& grammar, const TokenTrie& tokens, std::size_t cache_bytes)
      : grammar_(grammar),
        tokens_(tokens),
        cache_bytes_(cache_bytes),
        byte_classes_(classify_bytes(grammar)),
        class_count_(byte_classes_.back() + 1),
        stepper_(grammar),
        dead_(node_for({})->shared_from_this()),
        start_(node_for(stepper_.start())->shared_from_this()) {}

  State start() const { return State(start_); }

  State advance(const State& state, std::string_view bytes, bool literals_only) {
    Node* node = node_of(state);
    for (const char byte : bytes) {
      stepper_.reset_work();
      node = follow({&node, 1}, byte, literals_only);
    }
    return state_of(node);
  }

  State advance_by_reference(const State& state, int token) {
    stepper_.reset_work();
    return state_of(node_for(stepper_.step_by_reference(*node_of(state)->threads, token)));
  }

  State either(const State& first, const State& second) {
    if (first.rejected() || second.rejected()) return first.rejected() ? second : first;
    GrammarThreads threads;
    std::ranges::set_union(*first.node_->threads, *second.node_->threads, std::back_inserter(threads));
    return state_of(node_for(std::move(threads)));
  }

  bool can_end(const State& state) const { return node_of(state)->can_end; }

  std::span<const std::uint32_t> allowed_tokens(const State& state) {
    Node& node = *node_of(state);
    if (node.allowed.empty()) {
      node.allowed = find_allowed_tokens(node);
      new_bytes_ += node.allowed.size() * sizeof(std::uint32_t);
    }
    return node.allowed;
  }

 private:
  Node* node_of(const State& state) const { return state.rejected() ? dead_.get() : state.node_.get(); }
  State state_of(Node* node) const { return node == dead_.get() ? State() : State(node->shared_from_this()); }

  std::vector<std::uint32_t> find_allowed_tokens(Node& from) {
    stepper_.reset_work();
    collect_if_full({});

    // Trie nodes that end no token all set one spare bit, which saves a branch that cannot be predicted.
    const int spare = tokens_.token_count();
    std::vector<std::uint32_t> allowed(mask_words(spare + 1));
    const std::optional<int> plain_length = find_plain_length(from);
    if (plain_length) std::ranges::copy(tokens_.plain_tokens(*plain_length), allowed.begin());
    walk(from, plain_length ? tokens_.irregular_nodes() : tokens_.nodes(), /*literals_only=*/false, allowed);
    walk(from, tokens_.control_nodes(), /*literals_only=*/true, allowed);
    allow_referenced_tokens(from, allowed);

    allowed.back() &= (1U << (spare % 32)) - 1;
    allowed.resize(mask_words(spare));
    return allowed;
  }

  void walk(Node& from, std::span<const TokenTrie::Node> trie, bool literals_only, std::span<std::uint32_t> allowed) {
    Node* const dead = dead_.get();
    std::vector<Node*> path(tokens_.longest_token() + 1, &from);
    for (std::size_t index = 0; index < trie.size();) {
      const TokenTrie::Node& prefix = trie[index];
      Node* const node = follow(std::span(path).first(prefix.depth + 1), prefix.byte, literals_only);
      if (node == dead) {
        index = prefix.subtree_end;
        continue;
      }
      path[prefix.depth + 1] = node;
      set_in_mask(allowed, prefix.token);
      ++index;
    }
  }

  void allow_referenced_tokens(const Node& from, std::span<std::uint32_t> allowed) const {
    for (const GrammarThread& thread : *from.threads) {
      const Grammar::Instruction& instruction = grammar_.program()[thread.instruction];
      if (instruction.kind == Kind::token) set_in_mask(allowed, instruction.other);
      if (instruction.kind != Kind::other_token) continue;
      const bool was_allowed = mask_has(allowed, instruction.other);
      std::ranges::fill(allowed, ~0U);
      set_in_mask(allowed, instruction.other, was_allowed);
    }
  }

  // The length up to which every plain token is allowed and past which none is, if it is that simple. It is inside
  // most JSON strings, where a walk would visit the whole vocabulary.
  std::optional<int> find_plain_length(Node& from) {
    constexpr std::size_t kMaxNodes = 8;  // Past this a walk may be cheaper.
    std::vector<Node*> nodes{&from};
    for (int length = 0; length < TokenTrie::kMaxPlainLength; ++length) {
      std::vector<Node*> reached;
      for (const std::vector<ByteRange>& form : plain_character_forms()) {
        std::vector<Node*> inside = nodes;
        for (const ByteRange range : std::span(form).first(form.size() - 1)) {
          std::vector<Node*> next;
          add_successors(inside, range, next);
          inside = std::move(next);
        }
        add_successors(inside, form.back(), reached);
        const bool is_mixed = reached.size() > 1 && std::ranges::count(reached, dead_.get()) > 0;
        if (is_mixed || reached.size() > kMaxNodes) return std::nullopt;
      }
      if (reached.front() == dead_.get()) return length;
      if (reached == nodes) break;
      nodes = std::move(reached);
    }
    return TokenTrie::kMaxPlainLength;
  }

  void add_successors(std::span<Node* const> nodes, ByteRange range, std::vector<Node*>& successors) {
    for (Node* node : nodes) {
      const Node* previous = nullptr;
      for (int byte = range.low; byte <= range.high; ++byte) {
        Node* next = node->next[byte_classes_[byte]];
        if (next == nullptr) next = add_transition(*node, byte, /*literals_only=*/false);
        if (next != previous && std::ranges::count(successors, next) == 0) successors.push_back(next);
        previous = next;
      }
    }
  }

  // Where `byte` leads from the last node of `path`. The nodes of `path` stay valid.
  Node* follow(std::span<Node* const> path, unsigned char byte, bool literals_only) {
    Node* const next = path.back()->next[byte_classes_[byte] + (literals_only ? class_count_ : 0)];
    if (next != nullptr) [[likely]] {
      return next;
    }
    collect_if_full(path);
    return add_transition(*path.back(), byte, literals_only);
  }

  // One step also serves the bytes around `byte` that the node's own threads do not tell from it.
  Node* add_transition(Node& from, int byte, bool literals_only) {
    ByteRange alike{0, 255};
    for (const GrammarThread& thread : *from.threads) {
      const Grammar::Instruction& instruction = grammar_.program()[thread.instruction];
      if (instruction.kind != Kind::byte) continue;
      for (const int run_start : {+instruction.low, instruction.high + 1}) {
        if (run_start <= byte) alike.low = std::max(alike.low, run_start);
        if (run_start > byte) alike.high = std::min(alike.high, run_start - 1);
      }
    }
    Node* const next = node_for(stepper_.step(*from.threads, byte, literals_only));
    const auto row = from.next.begin() + (literals_only ? class_count_ : 0);
    std::fill(row + byte_classes_[alike.low], row + byte_classes_[alike.high] + 1, next);
    return next;
  }

  Node* node_for(GrammarThreads threads) {
    if (const auto known = nodes_.find(threads); known != nodes_.end()) return known->second.get();
    const auto node = std::make_shared<Node>();
    node->next.resize(2 * class_count_);
    node->can_end = std::ranges::any_of(threads, [&](const GrammarThread& thread) {
      return grammar_.program()[thread.instruction].kind == Kind::accept;
    });
    new_bytes_ += 2 * sizeof(Node) + std::span(node->next).size_bytes() + std::span(threads).size_bytes();
    node->threads = &nodes_.emplace(std::move(threads), node).first->first;
    return node.get();
  }

  // Drops all transitions, and every node but those of `path` and of living states.
  void collect_if_full(std::span<Node* const> path) {
    if (new_bytes_ + stepper_.new_bytes() <= cache_bytes_) return;
    std::vector<std::shared_ptr<Node>> pinned;
    for (Node* node : path) pinned.push_back(node->shared_from_this());
    std::erase_if(nodes_, [](const auto& entry) { return entry.second.use_count() == 1; });

    std::vector<const GrammarThreads*> living;
    for (const auto& [threads, node] : nodes_) {
      std::ranges::fill(node->next, nullptr);
      living.push_back(&threads);
    }
    stepper_.keep_only(std::move(living));
    new_bytes_ = 0;
  }

  const Grammar& grammar_;
  const TokenTrie& tokens_;
  std::size_t cache_bytes_;
  std::size_t new_bytes_ = 0;
  std::array<int, 256> byte_classes_;
  int class_count_;
  GrammarStepper stepper_;
  std::map<GrammarThreads, std::shared_ptr<Node>> nodes_;
  std::shared_ptr<Node> dead_, start_;
};

GrammarMatcher::GrammarMatcher(const Grammar& grammar, const TokenTrie& tokens, std::size_t cache_bytes)
    : automaton_(std::make_unique<Automaton>(grammar, tokens, cache_bytes)) {}
GrammarMatcher::GrammarMatcher(GrammarMatcher&&) noexcept = default;
GrammarMatcher& GrammarMatcher::operator=(GrammarMatcher&&) noexcept = default;
GrammarMatcher::~GrammarMatcher() = default;

GrammarMatcher::State GrammarMatcher::start() const { return automaton_->start(); }

GrammarMatcher::State GrammarMatcher::advance(const State& state, std::string_view bytes) {
  return automaton_->advance(state, bytes, /*literals_only=*/false);
}

GrammarMatcher::State GrammarMatcher::advance_by_literals(const State& state, std::string_view bytes) {
  return automaton_->advance(state, bytes, /*literals_only=*/true);
}

GrammarMatcher::State GrammarMatcher::advance_by_reference(const State& state, int token) {
  return automaton_->advance_by_reference(state, token);
}

GrammarMatcher::State GrammarMatcher::either(const State& first, const State& second) {
  return automaton_->either(first, second);
}

bool GrammarMatcher::can_end(const State& state) const { return automaton_->can_end(state); }

std::span<const std::uint32_t> GrammarMatcher::allowed_tokens(const State& state) {
  return automaton_->allowed_tokens(state);
}

}  // namespace myna
