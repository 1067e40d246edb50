#include "llm/generation/head_drafter.h"

#include <algorithm>

#include "llm/generation/stopwatch.h"
#include "llm/split/later_layers.h"

namespace myna {

Drafter::Work HeadDrafter::guess(const StackBatch& pass, Tensor states, std::span<PassedText> texts) {
  const ScratchScope scratch(ops_);
  const Tensor of_pass = head_.has_own_keys ? read_pass(pass, states, texts) : states;
  guessing_.clear();
  rows_.clear();
  for (PassedText& text : texts) {
    if (text.of_network.length == 0) continue;
    guessing_.push_back(&text);
    rows_.push_back(text.rows.first_row + text.rows.rows - 1);
  }
  if (guessing_.empty()) return {};

  const Stopwatch watch;
  const Tensor last_rows = rows_of(ops_, of_pass, rows_);
  Tensor features = guess_once(head_.has_own_keys ? last_rows : attend_again(head_.features_of(ops_, last_rows)));
  while (!guessing_.empty()) {
    const Tensor attended = attend_again(features);
    features = guessing_.empty() ? Tensor() : guess_once(attended);
  }
  for (const PassedText& text : texts) {
    if (text.of_network.length > 0)
      text.state.restore(static_cast<int>(text.tokens.size()) - 1, text.state.recurrent());
  }
  return {.guessing_seconds = watch.seconds()};
}

// Writes the head's keys and values for every row. Rows that proved wrong take any token, and are overwritten later.
Tensor HeadDrafter::read_pass(const StackBatch& pass, Tensor states, std::span<const PassedText> texts) {
  tokens_.assign(pass.rows(), 0);
  for (const PassedText& text : texts) {
    const std::span<const int> next = text.tokens.subspan(text.state.length() - text.rows.rows + 1);
    std::copy_n(next.begin(), std::min<std::size_t>(next.size(), text.rows.rows), &tokens_[text.rows.first_row]);
  }
  return head_.attend(ops_, pass, tokens_, head_.features_of(ops_, states));
}

// Adds a guess to each text that is guessing. It keeps those that want more, and gives their features.
Tensor HeadDrafter::guess_once(Tensor attended) {
  const auto [logits, features] = head_.guess(ops_, attended);
  const std::span<const int> best = likeliest(ops_, logits, logits.columns);
  rows_.clear();
  for (int row = 0; row < logits.rows; ++row) {
    std::vector<int>& guesses = guessing_[row]->speculation.network_guesses;
    guesses.push_back(best[row] == kUnsure || head_.vocabulary.empty() ? best[row] : head_.vocabulary[best[row]]);
    if (best[row] == kUnsure || std::ssize(guesses) == guessing_[row]->of_network.length) continue;
    guessing_[rows_.size()] = guessing_[row];
    rows_.push_back(row);
  }
  guessing_.resize(rows_.size());
  return rows_of(ops_, features, rows_);
}

// A row for each text's last guess, or its last token if it has none. If pages run out, all stop guessing.
Tensor HeadDrafter::attend_again(Tensor features) {
  batch_.clear();
  tokens_.clear();
  for (const PassedText* text : guessing_) {
    if (!head_.has_own_keys) {
      batch_.add_reader(text->state);
    } else if (text->state.has_room(1)) {
      batch_.add_to_pages(ops_, text->state, 1);
    } else {
      guessing_.clear();
      return {};
    }
    const std::vector<int>& guesses = text->speculation.network_guesses;
    tokens_.push_back(guesses.empty() ? text->tokens.back() : guesses.back());
  }
  return head_.attend(ops_, batch_, tokens_, features);
}

}  // namespace myna
