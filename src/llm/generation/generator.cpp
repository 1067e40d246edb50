#include "llm/generation/generator.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <ranges>

#include "core/error.h"
#include "core/thread_pool.h"
#include "llm/chat/prompt.h"
#include "llm/generation/capacity.h"
#include "llm/generation/fair_shares.h"
#include "llm/generation/prefix_cache.h"
#include "llm/generation/speculator.h"
#include "llm/generation/stopwatch.h"
#include "llm/generation/text_stream.h"
#include "llm/models/heads/draft_head.h"
#include "llm/split/later_layers.h"

namespace myna {
namespace {

// A step has fewer rows of prompts if other processes wait for the first chunk.
constexpr int kPipelinedRows = 128;

// Drafts fill a pass to no more rows than this, by which any device is bound by arithmetic.
constexpr int kMostDraftedRows = 64;

// The next turn of a chat often rewrites the last few tokens of this one's prompt.
constexpr int kUnstableTail = 8;
constexpr int kPrefixWorthSharing = 32;

// A text in the batch, with the KV cache and the draft that the generator keeps for it.
struct Slot : TextStream {
  using TextStream::TextStream;

  int unread() const { return static_cast<int>(tokens().size()) - (state ? state->length() : 0); }
  bool is_generating() const { return state && usage().generated_tokens > 0 && unread() <= kMostDraft + 1; }

  int rows_to_result() const { return awaited > state.value().length() ? awaited - state->length() : unread(); }

  // After a wrong guess, a recurrent state can only go back to before the pass. The next reads the right rows again.
  bool rereads() const { return recurrent_before_draft && accepted < guesses; }

  CacheKey key;
  const void* owner = nullptr;
  bool reuses_prefix = true;
  std::optional<SequenceState> state;  // None until it begins, and while its pages are lent to an older text.
  std::vector<int> checkpoints;        // Lengths at which the state is worth saving.
  int awaited = 0;                     // The length at which another text will go on from this one.
  Speculation speculation;

  // Of the current step.
  int rows = 0;  // Without the draft's.
  RowRange in_pass;
  int guesses = 0;
  std::shared_ptr<const RecurrentState> recurrent_before_draft;
  int first_logit_row = 0;
  int logit_rows = 0;
  int accepted = 0;  // The tokens of the draft that proved right.
  bool ends_prompt = false;
};

bool is_constrained(const ConstraintOptions& options) {
  return !options.grammar.empty() || !options.triggers.empty() || !options.forbidden.empty() ||
         options.reasoning.budget;
}

}  // namespace

class Generator::Scheduler {
 public:
  Scheduler(Ops& ops, const LanguageModel& model, const GeneratorOptions& options)
      : ops_(ops),
        model_(model),
        network_(model.network),
        options_(options),
        capacity_(fit_to_devices(ops, model, options)),
        cache_(ops, network_.stack.state, capacity_.cache, options.cached_texts()),
        speculator_(ops, model, options, capacity_.cache),
        pacer_(rounds_by_chunk() ? StepPacer::Seconds() : options.step_time,
               network_.later && network_.later->works_alongside() ? kPipelinedRows : kPromptRows) {
    if (network_.later) later_.emplace(*network_.later, capacity_.cache);
  }

  int context() const { return capacity_.context; }
  PrefixCache& prefixes() { return cache_; }

  std::shared_ptr<Generation> start(std::vector<int> prompt, const GenerationOptions& options) {
    require(!prompt.empty(), "the prompt is empty");
    require_room(prompt.size(), context());
    const int known = known_tokens();
    for (const int token : prompt)
      require(token >= 0 && token < known, "the prompt has the token {}, expected 0 to {}", token, known - 1);
    const ConstraintVocabulary* vocabulary = is_constrained(options.constraint) ? &constraint_vocabulary() : nullptr;
    auto slot = std::make_shared<Slot>(model_.tokenizer, vocabulary, std::move(prompt), options, context());
    slot->key = {options.owner, adapter_scales(options)};
    slot->owner = options.request;
    slot->reuses_prefix = options_.reuse_prefixes && options.reuse_prefix;
    slots_.push_back(slot);
    return slot;
  }

  bool step() { return (pacer_.long_prompts_rest() && step(false)) || step(true); }

  bool step(bool with_long_prompts) {
    choose_active();
    const auto start = std::chrono::steady_clock::now();
    try {
      const StepRows rows = share(with_long_prompts);
      const bool worked = run_passes();
      if (worked) pacer_.record(std::chrono::steady_clock::now() - start, rows.of_prompts, rows.has_long_prompt);
      active_.clear();
      paused_.clear();
      return worked;
    } catch (...) {
      for (const auto& slot : std::exchange(active_, {})) {  // Their states are extended, but not all written.
        slot->state.reset();
        slot->speculation = {};
        slot->recurrent_before_draft.reset();
      }
      paused_.clear();
      clear_pass();
      throw;
    }
  }

 private:
  struct StepRows {
    int of_prompts = 0;
    bool has_long_prompt = false;
  };

  int known_tokens() const { return std::min(network_.vocabulary_size(), model_.tokenizer.size()); }

  const std::vector<float>& adapter_scales(const GenerationOptions& options) const {
    const std::vector<float>& scales = options.adapter_scales;
    if (scales.empty()) return network_.adapter_scales;
    require(scales.size() == network_.adapter_scales.size(), "expected a scale for each of {} adapters, found {}",
            network_.adapter_scales.size(), scales.size());
    for (const float scale : scales)
      require(std::isfinite(scale), "an adapter's scale is {}, expected a number", scale);
    return scales;
  }

  // One pass of what is planned.
  void run() {
    if (planned_.empty()) return;
    const ScratchScope scratch(ops_);
    const std::vector<float>& scales = planned_.front()->key.adapter_scales;
    ops_.scale_adapters(scales);
    const Stopwatch watch;
    const StackTaps taps = taps_of_pass();
    const Tensor hidden = network_(ops_, batch_, tokens_, taps);
    Tensor wanted = hidden.slice_rows(0, static_cast<int>(wanted_rows_.size()));
    if (!taps.wanted_rows)
      wanted = later_ ? later_->pass(ops_, batch_, scales, hidden, wanted_rows_) : rows_of(ops_, hidden, wanted_rows_);
    if (!wanted_rows_.empty()) load_logits(network_.logits(ops_, wanted));
    const double seconds = watch.seconds();
    samplers_.for_each(static_cast<int>(planned_.size()),
                       [this](int index, int /*thread*/) { sample(*planned_[index]); });
    draft(taps.sublayers.empty() ? hidden.slice_columns(0, network_.width()) : taps.copies, seconds);
    for (Slot* slot : planned_) conclude(*slot);
    clear_pass();
  }

  // A head and the later parts of a split model read every row.
  StackTaps taps_of_pass() {
    if (!network_.head && !later_) return {.wanted_rows = wanted_rows_};
    if (!network_.head || network_.head->taps.empty()) return {};
    const std::vector<int>& sublayers = network_.head->taps;
    return {sublayers, ops_.temporary(batch_.rows(), static_cast<int>(sublayers.size()) * network_.width())};
  }

  // Shortlists spare a GPU the copying of whole rows. They would spare a CPU nothing.
  void load_logits(Tensor logits) {
    requests_.clear();
    if (!ops_.device().in_host_memory) {
      for (const Slot* slot : planned_) {
        for (int ahead = 0; ahead < slot->logit_rows; ++ahead) requests_.push_back(slot->request(ahead));
      }
    }
    logits_.load(logits.slice_columns(0, known_tokens()), requests_);
  }

  void clear_pass() {
    batch_.clear();
    tokens_.clear();
    wanted_rows_.clear();
    planned_.clear();
  }

  const ConstraintVocabulary& constraint_vocabulary() {
    if (constraint_vocabulary_) return *constraint_vocabulary_;
    const Tokenizer& tokenizer = model_.tokenizer;
    std::vector<int> control;
    for (int token = 0; token < tokenizer.size(); ++token) {
      if (tokenizer.is_control(token)) control.push_back(token);
    }
    return constraint_vocabulary_.emplace(tokenizer.pieces(), control, tokenizer.end_tokens());
  }

  // A request with many texts gives streams up to newcomers. Its other texts pause, and keep their states.
  void choose_active() {
    std::erase_if(slots_, [](const auto& slot) { return slot.expired() || slot.lock()->done(); });
    std::vector<const void*> requests;
    requests.reserve(slots_.size());
    for (const auto& slot : slots_) requests.push_back(slot.lock()->owner);
    for (const int index : in_turns(requests))
      (std::ssize(active_) < options_.streams ? active_ : paused_).push_back(slots_[index].lock());
  }

  // Sets each active text's rows.
  StepRows share(bool with_long_prompts) {
    std::vector<Slot*> readers;
    for (const auto& slot : active_) {
      slot->rows = slot->is_generating() ? slot->unread() : 0;
      if (slot->rows == 0 && (slot->state || begin(*slot))) readers.push_back(slot.get());
    }
    const auto is_long = [](const Slot* slot) { return slot->rows_to_result() > kShortPromptRows; };
    if (!with_long_prompts) std::erase_if(readers, is_long);

    std::vector<PromptClaim> claims;
    claims.reserve(readers.size());
    for (const Slot* slot : readers) claims.push_back({slot->owner, slot->unread(), slot->rows_to_result()});
    const std::vector<int> shares = share_rows(claims, pacer_.prompt_rows());
    StepRows rows;
    for (std::size_t i = 0; i < readers.size(); ++i) {
      if (shares[i] == 0) continue;
      rows.of_prompts += readers[i]->rows =
          next_chunk(*readers[i], rounds_by_chunk() ? pacer_.prompt_rows() : shares[i]);
      rows.has_long_prompt |= is_long(readers[i]);
    }
    return rows;
  }

  // On a GPU, rounding depends on a pass's size, so prefill is cut into the same chunks whatever else is in the batch.
  bool rounds_by_chunk() const { return capacity_.independent_rows < kPromptRows; }

  // A pass has one set of adapters' scales. The oldest text is added first, so that it always makes progress.
  bool run_passes() {
    bool worked = false;
    for (const auto& leader : active_) {
      if (leader->rows == 0) continue;
      for (const auto& slot : active_) {
        if (slot->key.adapter_scales != leader->key.adapter_scales) continue;
        const int rows = std::exchange(slot->rows, 0);
        if (rows > 0 && slot->state) worked |= add(*slot, rows);
      }
      run();
    }
    return worked;
  }

  // False if it should wait for a prompt that starts alike, whose work it can then share.
  bool begin(Slot& slot) {
    // The last token must give logits.
    const std::span<const int> reusable = slot.tokens().first(slot.reuses_prefix ? slot.tokens().size() - 1 : 0);
    PrefixCache::Match match = cache_.find(slot.key, reusable);
    for (const auto& other : active_) {
      if (!other->state || other->is_generating() || other->key != slot.key) continue;
      const int shared = common_prefix(other->tokens(), reusable);
      if (shared < match.shared + kPrefixWorthSharing) continue;
      if (other->state->length() < shared) {
        await(*other, shared);
        return false;
      }
      cache_.save(other->key, other->tokens(), *other->state);
      match = cache_.find(slot.key, reusable);
    }
    if (slot.usage().generated_tokens == 0) slot.count_cached(match.state.length());
    if (options_.reuse_prefixes && needs_checkpoints()) {
      slot.checkpoints = {match.shared};
      if (network_.stack.state.is_recurrent)
        slot.checkpoints.push_back(static_cast<int>(slot.tokens().size()) - kUnstableTail);
    }
    std::erase_if(slot.checkpoints, [&](int length) { return length < match.state.length() + kPrefixWorthSharing; });
    match.state.forget();  // A state from a file may hold more than its windows need, and leave no page to go on with.
    slot.state = std::move(match.state);
    return true;
  }

  // A recurrent state cannot be cut back, nor a window far, so a prompt stops at each length that is worth saving.
  bool needs_checkpoints() const { return network_.stack.state.is_recurrent || network_.stack.state.has_window(); }

  void await(Slot& slot, int length) const {
    if (slot.awaited <= slot.state.value().length() || length < slot.awaited) slot.awaited = length;
    if (needs_checkpoints() && std::ranges::count(slot.checkpoints, length) == 0) slot.checkpoints.push_back(length);
  }

  static int next_chunk(const Slot& slot, int most) {
    const int read = slot.state.value().length();
    for (const int checkpoint : slot.checkpoints) {
      if (checkpoint > read) most = std::min(most, checkpoint - read);
    }
    return std::min(most, slot.unread());
  }

  // When pages run out, paused texts give theirs up, and then the youngest. They compute the same state again later.
  bool make_room(Slot& slot, int tokens) {
    for (const auto* texts : {&paused_, &active_}) {
      for (const auto& other : *texts | std::views::reverse) {
        if (cache_.make_room(slot.state.value(), tokens)) return true;
        if (other.get() == &slot) return false;
        other->state.reset();
      }
    }
    return false;
  }

  bool add(Slot& slot, int count) {
    SequenceState& state = slot.state.value();
    std::vector<int>& draft = slot.speculation.draft;
    // A text that has lent its pages since it drafted must first read its tokens again.
    if (!slot.is_generating() || count < slot.unread() || state.length() == 0) draft.clear();
    const auto guesses = static_cast<int>(draft.size());
    if (batch_.rows() + count + guesses > capacity_.independent_rows) run();  // So that rows keep their bits.
    if (!make_room(slot, count + guesses)) return false;

    const auto unread = slot.tokens().subspan(state.length(), count);
    tokens_.insert(tokens_.end(), unread.begin(), unread.end());
    tokens_.insert(tokens_.end(), draft.begin(), draft.end());
    slot.first_logit_row = static_cast<int>(wanted_rows_.size());
    slot.logit_rows = count == slot.unread() ? 1 + guesses : 0;
    slot.ends_prompt = slot.logit_rows > 0 && slot.usage().generated_tokens == 0;
    if (guesses > 0) slot.recurrent_before_draft = state.recurrent();
    slot.guesses = guesses;
    slot.in_pass = {batch_.add(ops_, state, count + guesses), count + guesses};
    for (int row = batch_.rows() - slot.logit_rows; row < batch_.rows(); ++row) wanted_rows_.push_back(row);
    planned_.push_back(&slot);
    return true;
  }

  // Each token is chosen just as without a draft. A right guess only means that its logits are already there.
  // This touches nothing that texts share, so they are masked and sampled in parallel.
  void sample(Slot& slot) {
    for (slot.accepted = 0; slot.accepted < slot.logit_rows; ++slot.accepted) {
      slot.advance(logits_, slot.first_logit_row + slot.accepted);
      const bool is_last = slot.done() || slot.accepted == slot.guesses;
      if (is_last || slot.tokens().back() != slot.speculation.draft[slot.accepted]) break;
    }
  }

  // Drops the rows of wrong guesses from the pages, and has the next drafts made.
  void draft(Tensor states, double seconds) {
    const auto is_writer = [](const Slot* slot) { return slot->logit_rows > 0 && !slot->ends_prompt; };
    const auto is_typical = [&](const Slot* slot) {
      return is_writer(slot) && (slot->guesses > 0 || slot->in_pass.rows == 1);
    };
    const auto writers = static_cast<int>(std::ranges::count_if(planned_, is_writer));
    passed_.clear();
    for (Slot* slot : planned_) {
      SequenceState& state = slot->state.value();
      const int wrong = slot->guesses - slot->accepted;
      const RowRange right{slot->in_pass.first_row, slot->in_pass.rows - wrong};
      slot->count_pass(state.length(), slot->guesses, slot->accepted);
      state.restore(state.length() - wrong, state.recurrent());

      const int next_rows = slot->rereads() ? right.rows + 1 : 1;
      const bool may_guess = is_writer(slot) && !slot->done();
      passed_.push_back(
          {.speculation = slot->speculation,
           .state = state,
           .tokens = slot->tokens(),
           .owner = slot->key.owner,
           .rows = right,
           .new_tokens = may_guess ? slot->accepted + 1 : 0,
           .most_guesses = may_guess ? std::min(kMostDraftedRows / writers - next_rows, slot->tokens_left() - 1) : 0,
           .rows_at_risk = network_.stack.state.is_recurrent ? next_rows : 0});
    }
    speculator_.draft({batch_, states, writers, std::ranges::all_of(planned_, is_typical) ? seconds : 0}, passed_);
  }

  void conclude(Slot& slot) {
    SequenceState& state = slot.state.value();
    if (slot.rereads())
      state.restore(state.length() - (slot.in_pass.rows - slot.guesses + slot.accepted), slot.recurrent_before_draft);
    slot.recurrent_before_draft.reset();
    state.forget();
    if (slot.ends_prompt || slot.done() || std::ranges::count(slot.checkpoints, state.length()) > 0)
      cache_.save(slot.key, slot.tokens(), state);
    if (!slot.done()) return;
    speculator_.finish(slot.speculation, slot.key.owner, slot.tokens());
    slot.state.reset();
  }

  Ops& ops_;
  const LanguageModel& model_;
  const LanguageNetwork& network_;
  GeneratorOptions options_;
  ThreadPool samplers_{ops_.device().in_host_memory ? ops_.device().host_threads
                                                    : 1};  // Only one thread may fetch a GPU's rows.
  Capacity capacity_;
  PrefixCache cache_;
  Speculator speculator_;
  StepPacer pacer_;
  std::optional<LaterCache> later_;
  std::optional<ConstraintVocabulary> constraint_vocabulary_;
  std::vector<std::weak_ptr<Slot>> slots_;

  std::vector<std::shared_ptr<Slot>> active_, paused_;  // In the current step.

  // Of the current pass. A step has several if adapters' scales differ, or a device's independent rows are few.
  std::vector<Slot*> planned_;
  std::vector<PassedText> passed_;
  StackBatch batch_;
  std::vector<int> tokens_, wanted_rows_;
  DeviceLogits logits_{ops_};  // Of the wanted rows.
  std::vector<ShortlistRequest> requests_;
};

Generator::Generator(Ops& ops, const LanguageModel& model, const GeneratorOptions& options)
    : scheduler_(std::make_unique<Scheduler>(ops, model, options)) {}

Generator::~Generator() = default;

int Generator::context() const { return scheduler_->context(); }

std::shared_ptr<Generation> Generator::start(std::vector<int> prompt, const GenerationOptions& options) {
  return scheduler_->start(std::move(prompt), options);
}

bool Generator::step() { return scheduler_->step(); }

PrefixCache& Generator::prefixes() { return scheduler_->prefixes(); }

bool Generator::step_without_long_prompts() { return scheduler_->step(false); }

}  // namespace myna
