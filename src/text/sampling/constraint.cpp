#include "text/sampling/constraint.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "core/error.h"
#include "formats/excerpt.h"
#include "text/grammar/grammar_matcher.h"
#include "text/grammar/token_mask.h"
#include "text/sampling/string_finder.h"

namespace myna {
namespace {

// Models set their reasoning off with line breaks, which a grammar for the answer does not expect.
constexpr int kMaxLineBreaks = 2;

enum class Phase : std::uint8_t {
  reasoning,  // Free, up to the close marker.
  free,       // Free, up to a trigger if there are any.
  grammar,
  forbidden,
};

// Where an output stands. Cheap to copy, so a token is tried on a copy.
struct Position {
  Phase phase = Phase::free;
  StringFinder::State marker = 0;  // Of the search for the close marker, or for a trigger.
  GrammarMatcher::State grammar;
  std::optional<std::size_t> opened;  // Bytes of the open marker, while the output may still begin with it.
  int line_breaks_left = 0;           // That may be passed over here.

  bool is_rejected() const {
    return phase == Phase::forbidden || (phase == Phase::grammar && grammar.rejected() && !opened);
  }
};

std::span<const std::string> unless_empty(const std::string& text) { return {&text, text.empty() ? 0U : 1U}; }

std::vector<std::string> joined(std::vector<std::string> first, const std::vector<std::string>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

ConstraintVocabulary::ConstraintVocabulary(std::span<const std::string> pieces, std::span<const int> control_tokens,
                                           std::span<const int> end_tokens)
    : pieces_(pieces), end_tokens_(end_tokens.begin(), end_tokens.end()), trie_(pieces, control_tokens, end_tokens) {}

class OutputConstraint::Tracker {
 public:
  Tracker(const ConstraintVocabulary& vocabulary, const ConstraintOptions& options)
      : vocabulary_(vocabulary),
        reasoning_(options.reasoning),
        triggers_(options.triggers),
        has_forbidden_(!options.forbidden.empty()),
        close_finder_(unless_empty(reasoning_.close), "reasoning markers"),
        trigger_finder_(joined(triggers_, options.forbidden), "grammar triggers") {
    if (!options.grammar.empty()) {
      grammar_.emplace(options.grammar, "root", vocabulary.pieces());
      matcher_.emplace(*grammar_, vocabulary.trie());
    }
    check_triggers();
    check_reasoning();

    position_ = reasoning_.is_open ? Position{.phase = Phase::reasoning} : start_of_answer();
    position_.line_breaks_left = 0;
    if (!reasoning_.is_open && !reasoning_.open.empty() && !reasoning_.close.empty()) {
      position_.opened = 0;
      position_.line_breaks_left = kMaxLineBreaks;
    }
    for (const char byte : options.written) read(position_, byte, false);
    require(!position_.is_rejected(), "the text to continue, {}, does not fit the schema or grammar",
            excerpt(options.written));
  }

  std::span<const std::uint32_t> mask() {
    if (const std::optional<int> token = forced_token()) {
      mask_.assign(mask_words(token_count()), 0);
      set_in_mask(mask_, *token);
      return mask_;
    }
    if (!matcher_ && !has_forbidden_) return {};
    return position_.phase == Phase::grammar ? grammar_mask() : free_mask();
  }

  void accept(int token) {
    const std::optional<int> forced = forced_token();
    const std::optional<Position> next = after_token(token);
    require(next && forced.value_or(token) == token, "token {} breaks the constraint on the output", token);
    if (is_reasoning()) ++reasoning_tokens_;
    position_ = *next;
  }

  bool is_reasoning() const { return position_.phase == Phase::reasoning; }

 private:
  int token_count() const { return vocabulary_.trie().token_count(); }
  bool is_eager() const { return matcher_ && triggers_.empty(); }

  // A model may have more logits than its tokenizer has tokens.
  std::string_view piece(int token) const {
    require(token >= 0, "expected a token, found {}", token);
    return token < token_count() ? vocabulary_.pieces()[token] : std::string_view();
  }

  void check_triggers() {
    require(matcher_ || triggers_.empty(), "triggers need a grammar");
    for (const std::string& trigger : triggers_) {
      if (!matcher_->advance(matcher_->start(), trigger).rejected()) continue;
      const auto token =
          static_cast<int>(std::ranges::find(vocabulary_.pieces(), trigger) - vocabulary_.pieces().begin());
      require(token < token_count() && !matcher_->advance_by_reference(matcher_->start(), token).rejected(),
              "the grammar cannot begin with its trigger {}", excerpt(trigger));
    }
  }

  void check_reasoning() const {
    require(!reasoning_.is_open || !reasoning_.close.empty(), "open reasoning needs a marker that closes it");
    if (!reasoning_.budget) return;
    require(*reasoning_.budget >= 0, "the reasoning budget is {}, expected at least 0", *reasoning_.budget);
    std::string text;
    for (const int token : reasoning_.close_tokens) {
      require(!piece(token).empty(), "token {} has no text to close reasoning with", token);
      text += piece(token);
    }
    require(text.ends_with(reasoning_.close), "the tokens that close reasoning spell {}, expected {}", excerpt(text),
            excerpt(reasoning_.close));
  }

  std::optional<int> forced_token() const {
    if (!is_reasoning() || !reasoning_.budget || reasoning_tokens_ < *reasoning_.budget) return std::nullopt;
    return reasoning_.close_tokens.at(reasoning_tokens_ - *reasoning_.budget);
  }

  Position start_of_answer() const {
    if (!is_eager()) return {.phase = Phase::free};
    return {.phase = Phase::grammar, .grammar = matcher_->start(), .line_breaks_left = kMaxLineBreaks};
  }

  bool may_end() const {
    if (position_.phase == Phase::grammar) return matcher_->can_end(position_.grammar);
    return !is_reasoning() || !is_eager();
  }

  // Nothing if the token is not allowed.
  std::optional<Position> after_token(int token) {
    if (std::ranges::count(vocabulary_.end_tokens(), token) > 0) {
      // The position stays, for a caller that ignores end tokens.
      return may_end() ? std::optional(position_) : std::nullopt;
    }

    const std::string_view text = piece(token);
    const bool is_control = token < token_count() && vocabulary_.trie().is_control(token);
    Position next = position_;
    for (const char byte : text) read(next, byte, is_control);

    // The grammar may also name the token, as in <[1000]>.
    if (position_.phase == Phase::grammar && next.phase == Phase::grammar) {
      if (text.empty()) next = {.phase = Phase::grammar};
      next.grammar = matcher_->either(next.grammar, matcher_->advance_by_reference(position_.grammar, token));
    } else if (next.phase == Phase::grammar && std::ranges::count(triggers_, text) > 0) {
      next.grammar = matcher_->either(next.grammar, matcher_->advance_by_reference(matcher_->start(), token));
    }
    return next.is_rejected() ? std::nullopt : std::optional(next);
  }

  void read(Position& at, char byte, bool is_control) {
    const bool is_passed_over = byte == '\n' && at.line_breaks_left > 0;
    at.line_breaks_left = is_passed_over ? at.line_breaks_left - 1 : 0;
    if (at.opened && byte == reasoning_.open[*at.opened]) {
      if (++*at.opened == reasoning_.open.size()) {
        at = {.phase = Phase::reasoning};
        return;
      }
    } else if (!is_passed_over) {
      at.opened.reset();
    }

    if (at.phase == Phase::reasoning) {
      at.marker = close_finder_.next(at.marker, byte);
      if (close_finder_.found(at.marker) >= 0) at = start_of_answer();
    } else if (at.phase == Phase::free) {
      at.marker = trigger_finder_.next(at.marker, byte);
      if (const int trigger = trigger_finder_.found(at.marker); trigger >= std::ssize(triggers_)) {
        at = {.phase = Phase::forbidden};
      } else if (trigger >= 0) {
        at = {.phase = Phase::grammar, .grammar = matcher_->advance(matcher_->start(), triggers_[trigger])};
      }
    } else if (at.phase == Phase::grammar) {
      at.grammar = is_control ? matcher_->advance_by_literals(at.grammar, {&byte, 1})
                              : matcher_->advance(at.grammar, {&byte, 1});
      if (is_passed_over && !at.opened) at.grammar = matcher_->either(at.grammar, matcher_->start());
    }
  }

  std::span<const std::uint32_t> grammar_mask() {
    const std::span<const std::uint32_t> allowed = matcher_->allowed_tokens(position_.grammar);
    mask_.assign(allowed.begin(), allowed.end());
    if (position_.line_breaks_left > 0) try_tokens_starting_with('\n');
    if (position_.opened) try_tokens_starting_with(reasoning_.open[*position_.opened]);
    for (const int token : vocabulary_.end_tokens()) set_in_mask(mask_, token, may_end());
    return mask_;
  }

  void try_tokens_starting_with(unsigned char byte) {
    for (const std::span<const TokenTrie::Node> trie :
         {vocabulary_.trie().nodes(), vocabulary_.trie().control_nodes()}) {
      for (std::size_t first = 0; first < trie.size(); first = trie[first].subtree_end) {
        if (trie[first].byte != byte) continue;
        for (const TokenTrie::Node& node : trie.subspan(first, trie[first].subtree_end - first)) {
          if (node.token < token_count()) set_in_mask(mask_, node.token, after_token(node.token).has_value());
        }
      }
    }
  }

  // In free text, only a token that completes a marker can run on into the grammar and break it.
  std::span<const std::uint32_t> free_mask() {
    const auto [known, is_new] = marker_enders_.try_emplace({position_.phase, position_.marker});
    if (is_new) known->second = find_marker_enders(is_reasoning() ? close_finder_ : trigger_finder_);

    mask_.clear();
    const auto ban = [&](int token) {
      if (mask_.empty()) {
        mask_.assign(mask_words(token_count()), ~0U);
        mask_.back() >>= 32 * mask_.size() - token_count();
      }
      set_in_mask(mask_, token, false);
    };
    for (const int token : known->second) {
      if (!after_token(token)) ban(token);
    }
    if (!may_end()) std::ranges::for_each(vocabulary_.end_tokens(), ban);
    return mask_;
  }

  std::vector<int> find_marker_enders(const StringFinder& finder) const {
    std::vector<int> tokens;
    std::vector<StringFinder::State> path(vocabulary_.trie().longest_token() + 1, position_.marker);
    for (const std::span<const TokenTrie::Node> trie :
         {vocabulary_.trie().nodes(), vocabulary_.trie().control_nodes()}) {
      for (std::size_t index = 0; index < trie.size();) {
        const TokenTrie::Node& prefix = trie[index];
        path[prefix.depth + 1] = finder.next(path[prefix.depth], static_cast<char>(prefix.byte));
        if (finder.found(path[prefix.depth + 1]) < 0) {
          ++index;
          continue;
        }
        for (; std::cmp_less(index, prefix.subtree_end); ++index) {
          if (trie[index].token < token_count()) tokens.push_back(trie[index].token);
        }
      }
    }
    return tokens;
  }

  const ConstraintVocabulary& vocabulary_;
  ReasoningOptions reasoning_;
  std::vector<std::string> triggers_;
  bool has_forbidden_;
  StringFinder close_finder_, trigger_finder_;  // The latter has the forbidden strings after the triggers.
  std::optional<Grammar> grammar_;
  std::optional<GrammarMatcher> matcher_;

  Position position_;
  int reasoning_tokens_ = 0;
  std::vector<std::uint32_t> mask_;
  std::map<std::pair<Phase, StringFinder::State>, std::vector<int>> marker_enders_;
};

OutputConstraint::OutputConstraint(const ConstraintVocabulary& vocabulary, const ConstraintOptions& options)
    : tracker_(std::make_unique<Tracker>(vocabulary, options)) {}
OutputConstraint::OutputConstraint(OutputConstraint&&) noexcept = default;
OutputConstraint& OutputConstraint::operator=(OutputConstraint&&) noexcept = default;
OutputConstraint::~OutputConstraint() = default;

std::span<const std::uint32_t> OutputConstraint::mask() { return tracker_->mask(); }

void OutputConstraint::accept(int token) { tracker_->accept(token); }

bool OutputConstraint::is_reasoning() const { return tracker_->is_reasoning(); }

}  // namespace myna
