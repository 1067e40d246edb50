#include "text/grammar_matcher.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <vector>

#include "text/grammar_stepper.h"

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

}  // namespace

// A state of the automaton.
struct GrammarMatcher::Node : std::enable_shared_from_this<Node> {
  std::vector<Node*> next;  // By class of byte. Null until it is needed.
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
        stepper_(grammar),
        dead_(node_for({})->shared_from_this()),
        start_(node_for(stepper_.start())->shared_from_this()) {}

  State start() const { return State(start_); }

  State advance(const State& state, std::string_view bytes) {
    Node* node = node_of(state);
    for (const char byte : bytes) {
      stepper_.reset_work();
      node = follow({&node, 1}, byte);
    }
    return node == dead_.get() ? State() : State(node->shared_from_this());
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

  std::vector<std::uint32_t> find_allowed_tokens(Node& from) {
    stepper_.reset_work();
    Node* const dead = dead_.get();
    std::vector<Node*> path(tokens_.longest_token() + 1, &from);
    collect_if_full({});

    // Trie nodes that end no token all set one spare bit, which saves a branch that cannot be predicted.
    const unsigned spare = tokens_.token_count();
    std::vector<std::uint32_t> allowed(spare / 32 + 1);
    const std::span<const TokenTrie::Node> trie = tokens_.nodes();
    for (std::size_t index = 0; index < trie.size();) {
      const TokenTrie::Node& prefix = trie[index];
      Node* const node = follow(std::span(path).first(prefix.depth + 1), prefix.byte);
      if (node == dead) {
        index = prefix.subtree_end;
        continue;
      }
      path[prefix.depth + 1] = node;
      const unsigned token = prefix.token;
      allowed[token / 32] |= 1U << (token % 32);
      ++index;
    }
    allowed.back() &= ~(1U << (spare % 32));
    allowed.resize((spare + 31) / 32);
    return allowed;
  }

  // Where `byte` leads from the last node of `path`. The nodes of `path` stay valid.
  Node* follow(std::span<Node* const> path, unsigned char byte) {
    Node*& next = path.back()->next[byte_classes_[byte]];
    if (next == nullptr) [[unlikely]] {
      collect_if_full(path);
      next = node_for(stepper_.step(*path.back()->threads, byte));
    }
    return next;
  }

  Node* node_for(GrammarThreads threads) {
    if (const auto known = nodes_.find(threads); known != nodes_.end()) return known->second.get();
    const auto node = std::make_shared<Node>();
    node->next.resize(byte_classes_.back() + 1);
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
  return automaton_->advance(state, bytes);
}

bool GrammarMatcher::can_end(const State& state) const { return automaton_->can_end(state); }

std::span<const std::uint32_t> GrammarMatcher::allowed_tokens(const State& state) {
  return automaton_->allowed_tokens(state);
}

}  // namespace myna
