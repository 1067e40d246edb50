#include "llm/generation/generator.h"

#include <algorithm>
#include <optional>

#include "core/error.h"
#include "core/thread_pool.h"
#include "llm/chat/prompt.h"
#include "llm/generation/prefix_cache.h"
#include "llm/generation/speculator.h"
#include "llm/generation/text_stream.h"
#include "llm/split/later_layers.h"
#include "ops/device.h"

namespace myna {
namespace {

constexpr int kMostStreams = 256;
constexpr int kMostDraft = 64;

// Rows of prompts in a step: enough for full speed, and fewer while other texts wait for their next token.
constexpr int kPromptRows = 512;
constexpr int kPromptRowsBesideOthers = 96;
constexpr int kPipelinedRows = 128;  // Fewer too if other processes wait for the first chunk.

// Beyond this many rows a step is bound by arithmetic, and checking guesses is no longer nearly free.
constexpr int kCheapRows = 24;

// The next turn of a chat often rewrites the last few tokens of this one's prompt.
constexpr int kUnstableTail = 8;
constexpr int kPrefixWorthSharing = 32;

// A text in the batch, with the KV cache and the draft that the generator keeps for it.
struct Slot : TextStream {
  using TextStream::TextStream;

  int unread() const { return static_cast<int>(tokens().size()) - (state ? state->length() : 0); }
  bool is_generating() const { return state && usage().generated_tokens > 0 && unread() <= kMostDraft + 1; }

  int owner = 0;
  std::optional<SequenceState> state;  // None until it begins, and while its pages are lent to an older text.
  std::vector<int> checkpoints;        // Lengths at which a recurrent state is worth saving.
  Speculator::State speculation;

  // Of the current step.
  std::vector<int> draft;
  std::shared_ptr<const RecurrentState> recurrent_before_draft;
  int first_logit_row = 0;
  int logit_rows = 0;
  int accepted = 0;  // The tokens of the draft that proved right.
  bool ends_prompt = false;
};

struct Capacity {
  int context;
  int pool_tokens;
  int independent_rows;  // As in DeviceTraits.
};

Capacity fit_to_devices(const Ops& ops, const LanguageModel& model, const GeneratorOptions& options) {
  require(options.streams >= 1 && options.streams <= kMostStreams, "{} streams were asked for, expected 1 to {}",
          options.streams, kMostStreams);
  require(options.max_draft >= 0 && options.max_draft <= kMostDraft, "the longest draft is {}, expected 0 to {}",
          options.max_draft, kMostDraft);
  const int limit = model.network.context_length;
  require(options.context >= 0 && options.context <= limit,
          "a context of {} tokens was asked for, but the model has {}", options.context, limit);

  std::size_t draft_bytes = 0;
  if (options.draft_model != nullptr)
    draft_bytes = sample_bytes(ops, options.draft_model->network.stack, options.cache_type);
  Survey survey = model.network.later ? model.network.later->survey(options.cache_type) : Survey();
  survey.add(ops, sample_bytes(ops, model.network.stack, options.cache_type) + draft_bytes);
  const int fitting = survey.fitting_tokens;
  const int context = options.context > 0 ? options.context : std::min(limit, std::max(fitting, 2 * kPageTokens));
  if (context > fitting) {
    throw OutOfDeviceMemory(fmt::format("a context of {} tokens needs {} MB, but free memory holds only {} tokens",
                                        context, survey.sample_bytes * context / Survey::kSampleTokens >> 20, fitting));
  }
  const std::int64_t wanted = options.cache_tokens > 0 ? std::max(options.cache_tokens, context)
                                                       : std::int64_t{options.streams} * round_up(context, kPageTokens);
  return {context, static_cast<int>(std::min<std::int64_t>(wanted, fitting)), survey.independent_rows};
}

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
        cache_(ops, network_.stack.cache_shape(options.cache_type, capacity_.pool_tokens), options.reuse_prefixes),
        speculator_(ops, model, options, capacity_.pool_tokens) {
    if (network_.later) later_.emplace(*network_.later, options.cache_type, capacity_.pool_tokens);
  }

  int context() const { return capacity_.context; }

  std::shared_ptr<Generation> start(std::vector<int> prompt, const GenerationOptions& options) {
    require(!prompt.empty(), "the prompt is empty");
    require_room(prompt.size(), context());
    const int known = known_tokens();
    for (const int token : prompt)
      require(token >= 0 && token < known, "the prompt has the token {}, expected 0 to {}", token, known - 1);
    const ConstraintVocabulary* vocabulary = is_constrained(options.constraint) ? &constraint_vocabulary() : nullptr;
    auto slot = std::make_shared<Slot>(model_.tokenizer, vocabulary, std::move(prompt), options, context());
    slot->owner = options.owner;
    slots_.push_back(slot);
    return slot;
  }

  bool step() {
    choose_active();
    if (active_.empty()) return false;
    try {
      plan();
      run();
    } catch (...) {
      for (const auto& slot : std::exchange(active_, {})) {  // Their states are extended, but not all written.
        slot->state.reset();
        slot->speculation.draft_model.reset();
      }
      clear_pass();
      throw;
    }
    active_.clear();
    return true;
  }

 private:
  int known_tokens() const { return std::min(network_.vocabulary_size(), model_.tokenizer.size()); }

  // One pass of what is planned.
  void run() {
    if (planned_.empty()) return;
    const ScratchScope scratch(ops_);
    const Tensor hidden = network_(ops_, batch_, tokens_);
    const Tensor wanted =
        later_ ? later_->pass(ops_, batch_, hidden, wanted_rows_) : rows_of(ops_, hidden, wanted_rows_);
    if (!wanted_rows_.empty()) load_logits(network_.logits(ops_, wanted));
    samplers_.for_each(static_cast<int>(planned_.size()),
                       [this](int index, int /*thread*/) { sample(*planned_[index]); });
    for (Slot* slot : planned_) conclude(*slot);
    clear_pass();
  }

  // Shortlists spare a GPU the copying of whole rows. They would spare a CPU nothing.
  void load_logits(Tensor logits) {
    requests_.clear();
    if (ops_.device().gpu) {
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

  void choose_active() {
    std::erase_if(slots_, [](const auto& slot) { return slot.expired() || slot.lock()->done(); });
    active_.clear();
    for (int i = 0; i < std::min<int>(options_.streams, static_cast<int>(slots_.size())); ++i)
      active_.push_back(slots_[i].lock());
  }

  // Oldest first, so that the oldest text always makes progress.
  void plan() {
    const auto generating = static_cast<int>(std::ranges::count_if(active_, &Slot::is_generating));
    int prompt_rows = prompt_rows_of_step(generating > 0);
    for (const auto& slot : active_) {
      if (slot->is_generating()) {
        if (!add(*slot, slot->unread(), kCheapRows / generating - 1)) return;
      } else if (prompt_rows > 0 && (slot->state || begin(*slot))) {
        const int count = next_chunk(*slot, rounds_by_chunk() ? prompt_rows_of_step(false) : prompt_rows);
        if (!add(*slot, count, 0)) return;
        prompt_rows -= count;
      }
    }
  }

  // On a GPU, rounding depends on a pass's size, so prefill is cut into the same chunks whatever else is in the batch.
  bool rounds_by_chunk() const { return capacity_.independent_rows < kPromptRows; }

  int prompt_rows_of_step(bool others_wait) const {
    if (others_wait) return kPromptRowsBesideOthers;
    return network_.later && network_.later->works_alongside() ? kPipelinedRows : kPromptRows;
  }

  // False if it should wait for a prompt that starts alike, whose work it can then share.
  bool begin(Slot& slot) {
    const std::span<const int> reusable = slot.tokens().first(slot.tokens().size() - 1);  // The last must give logits.
    PrefixCache::Match match = cache_.find(slot.owner, reusable);
    for (const Slot* other : planned_) {
      if (other->owner != slot.owner) continue;
      const int gain = common_prefix(other->tokens(), reusable) - match.shared;
      if (options_.reuse_prefixes && !other->is_generating() && gain >= kPrefixWorthSharing) return false;
    }
    if (slot.usage().generated_tokens == 0) slot.count_cached(match.state.length());
    if (network_.stack.is_recurrent && options_.reuse_prefixes)
      slot.checkpoints = {match.shared, static_cast<int>(slot.tokens().size()) - kUnstableTail};
    std::erase_if(slot.checkpoints, [&](int length) { return length < match.state.length() + kPrefixWorthSharing; });
    slot.state = std::move(match.state);
    return true;
  }

  static int next_chunk(const Slot& slot, int most) {
    const int read = slot.state.value().length();
    for (const int checkpoint : slot.checkpoints) {
      if (checkpoint > read) most = std::min(most, checkpoint - read);
    }
    return std::min(most, slot.unread());
  }

  // When pages run out, the youngest texts give theirs up. They compute the same state again later.
  bool make_room(Slot& slot, int tokens) {
    for (auto youngest = active_.rbegin(); !cache_.make_room(slot.state.value(), tokens); ++youngest) {
      if (youngest->get() == &slot) return false;
      (*youngest)->state.reset();
    }
    return true;
  }

  bool add(Slot& slot, int count, int most_guesses) {
    SequenceState& state = slot.state.value();
    slot.draft.clear();
    if (count == 1)
      speculator_.draft(slot.speculation, slot.owner, slot.tokens(), std::min(most_guesses, slot.tokens_left() - 1),
                        slot.draft);
    const auto guesses = static_cast<int>(slot.draft.size());
    if (batch_.rows() + count + guesses > capacity_.independent_rows) run();  // So that rows keep their bits.
    if (!make_room(slot, count + guesses)) return false;

    const auto unread = slot.tokens().subspan(state.length(), count);
    tokens_.insert(tokens_.end(), unread.begin(), unread.end());
    tokens_.insert(tokens_.end(), slot.draft.begin(), slot.draft.end());
    slot.first_logit_row = static_cast<int>(wanted_rows_.size());
    slot.logit_rows = count == slot.unread() ? 1 + guesses : 0;
    slot.ends_prompt = slot.logit_rows > 0 && slot.usage().generated_tokens == 0;
    if (guesses > 0) slot.recurrent_before_draft = state.recurrent;
    batch_.add(ops_, network_.stack, state, count + guesses);
    for (int row = batch_.rows() - slot.logit_rows; row < batch_.rows(); ++row) wanted_rows_.push_back(row);
    planned_.push_back(&slot);
    return true;
  }

  // Each token is chosen just as without a draft. A right guess only means that its logits are already there.
  // This touches nothing that texts share, so they are masked and sampled in parallel.
  void sample(Slot& slot) {
    for (slot.accepted = 0; slot.accepted < slot.logit_rows; ++slot.accepted) {
      slot.advance(logits_, slot.first_logit_row + slot.accepted);
      const bool is_last = slot.done() || slot.accepted == std::ssize(slot.draft);
      if (is_last || slot.tokens().back() != slot.draft[slot.accepted]) break;
    }
  }

  void conclude(Slot& slot) {
    SequenceState& state = slot.state.value();
    const auto guesses = static_cast<int>(slot.draft.size());
    const int accepted = slot.accepted;
    slot.count_draft(guesses, accepted);
    speculator_.learn(slot.speculation, guesses, accepted);

    // A recurrent state can only go back to before the draft. The next step reads the accepted tokens again.
    const auto before = std::exchange(slot.recurrent_before_draft, {});
    if (accepted < guesses) {
      state.cache.truncate(state.length() - (before ? guesses + 1 : guesses - accepted));
      state.recurrent = before;
    }
    if (slot.ends_prompt || slot.done() || std::ranges::count(slot.checkpoints, state.length()) > 0)
      cache_.save(slot.owner, slot.tokens(), state);
    if (!slot.done()) return;
    speculator_.finish(slot.speculation, slot.owner, slot.tokens());
    slot.state.reset();
  }

  Ops& ops_;
  const LanguageModel& model_;
  const LanguageNetwork& network_;
  GeneratorOptions options_;
  ThreadPool samplers_{ops_.device().gpu ? 1 : ops_.device().host_threads};  // Only one thread may fetch a GPU's rows.
  Capacity capacity_;
  PrefixCache cache_;
  Speculator speculator_;
  std::optional<LaterCache> later_;
  std::optional<ConstraintVocabulary> constraint_vocabulary_;
  std::vector<std::weak_ptr<Slot>> slots_;

  std::vector<std::shared_ptr<Slot>> active_;  // In the current step.

  // Of the current pass. A step has several only on a device whose independent rows are few.
  std::vector<Slot*> planned_;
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

}  // namespace myna
