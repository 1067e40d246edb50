#include "text/grammar/grammar_stepper.h"

#include <algorithm>
#include <functional>
#include <map>
#include <memory_resource>
#include <unordered_set>
#include <utility>

#include "core/error.h"
#include "text/work_limit.h"

namespace myna {
namespace {

using enum Grammar::Instruction::Kind;

constexpr std::size_t kMaxWork = work_limit(10'000'000);  // Threads visited: about a second.

struct ThreadHash {
  std::size_t operator()(const GrammarThread& thread) const noexcept {
    return std::hash<const void*>()(thread.callers) * 31 + thread.instruction;
  }
};

GrammarThreads sorted_set(std::vector<GrammarThread> threads) {
  std::ranges::sort(threads);
  return {threads.begin(), std::ranges::unique(threads).begin()};
}

}  // namespace

// The work of running threads up to their next bytes.
struct GrammarStepper::Expansion {
  std::pmr::monotonic_buffer_resource arena;
  std::pmr::unordered_set<GrammarThread, ThreadHash> seen{&arena};
  std::vector<GrammarThread> waiting;
  std::map<int, std::vector<GrammarThread>, std::greater<>> calls_by_height;
};

GrammarThreads GrammarStepper::start() { return expand({{grammar_.entry(), nullptr}}); }

GrammarThreads GrammarStepper::step(const GrammarThreads& threads, unsigned char value, bool literals_only) {
  std::vector<GrammarThread> moved;
  count_work(threads.size() / 8);  // Passing over a thread costs far less than following it.
  for (const auto [at, callers] : threads) {
    const Grammar::Instruction& instruction = grammar_.program()[at];
    if (literals_only && !instruction.is_literal) continue;
    if (instruction.kind == byte && instruction.low <= value && value <= instruction.high) {
      moved.push_back({instruction.next, callers});
    }
  }
  return expand(std::move(moved));
}

GrammarThreads GrammarStepper::step_by_reference(const GrammarThreads& threads, int token_id) {
  std::vector<GrammarThread> moved;
  for (const auto [at, callers] : threads) {
    const Grammar::Instruction& instruction = grammar_.program()[at];
    if (instruction.kind == (instruction.other == token_id ? token : other_token)) {
      moved.push_back({instruction.next, callers});
    }
  }
  return expand(std::move(moved));
}

GrammarThreads GrammarStepper::expand(std::vector<GrammarThread> threads) {
  Expansion expansion;
  follow(std::move(threads), expansion, /*may_return=*/true);
  // Entering the highest rule first means that all of a rule's callers are known by its turn.
  while (!expansion.calls_by_height.empty()) {
    const auto highest = expansion.calls_by_height.extract(expansion.calls_by_height.begin());
    const std::vector<GrammarThread>& calls = highest.mapped();
    const int rule = grammar_.program()[calls.front().instruction].other;
    // If it matches nothing, its callers have already stepped over it.
    follow({{grammar_.rules()[rule].entry, shared_callers(calls)}}, expansion, /*may_return=*/false);
  }
  return sorted_set(std::move(expansion.waiting));
}

void GrammarStepper::follow(std::vector<GrammarThread> threads, Expansion& expansion, bool may_return) {
  while (!threads.empty()) {
    const GrammarThread thread = threads.back();
    threads.pop_back();
    count_work(1);
    if (!expansion.seen.insert(thread).second) continue;

    const Grammar::Instruction& instruction = grammar_.program()[thread.instruction];
    switch (instruction.kind) {
      case byte:
      case token:
      case other_token:
      case accept: expansion.waiting.push_back(thread); break;
      case fork:
        threads.push_back({instruction.next, thread.callers});
        threads.push_back({instruction.other, thread.callers});
        break;
      case call: {
        const Grammar::Rule& rule = grammar_.rules()[instruction.other];
        expansion.calls_by_height[rule.height].push_back(thread);
        if (rule.matches_empty) threads.push_back({instruction.next, thread.callers});
        break;
      }
      case finish:
        if (may_return) threads.insert(threads.end(), thread.callers->begin(), thread.callers->end());
        break;
    }
  }
}

const GrammarThreads* GrammarStepper::shared_callers(const std::vector<GrammarThread>& calls) {
  std::vector<GrammarThread> returns;
  for (const auto [at, callers] : calls) {
    const int next = grammar_.program()[at].next;
    // A call that ends its rule returns straight to that rule's callers, which makes right recursion a loop.
    if (grammar_.program()[next].kind == finish) {
      count_work(callers->size());
      returns.insert(returns.end(), callers->begin(), callers->end());
    } else {
      returns.push_back({next, callers});
    }
  }
  const auto [shared, is_new] = caller_sets_.insert(sorted_set(std::move(returns)));
  constexpr std::size_t kOverheadBytes = 80;
  if (is_new) new_bytes_ += kOverheadBytes + shared->size() * sizeof(GrammarThread);
  return &*shared;
}

void GrammarStepper::count_work(std::size_t steps) {
  work_ += steps;
  require(work_ <= kMaxWork, "the grammar is too ambiguous: one step takes more than the limit of {} operations",
          kMaxWork);
}

void GrammarStepper::keep_only(std::vector<const GrammarThreads*> living) {
  std::unordered_set<const GrammarThreads*> reached;
  while (!living.empty()) {
    const GrammarThreads& threads = *living.back();
    living.pop_back();
    for (const GrammarThread& thread : threads) {
      if (thread.callers != nullptr && reached.insert(thread.callers).second) living.push_back(thread.callers);
    }
  }
  std::erase_if(caller_sets_, [&](const GrammarThreads& callers) { return !reached.contains(&callers); });
  new_bytes_ = 0;
}

}  // namespace myna
