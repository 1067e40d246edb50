#pragma once

#include <functional>
#include <span>
#include <vector>

#include "asr/whisper/config.h"
#include "asr/whisper/layers.h"
#include "nn/kv_cache.h"

namespace myna {

// The rows of one pass through the decoder: new tokens of some texts, grouped by the audio that they listen to.
class DecoderBatch {
 public:
  // Makes room for the tokens in `text`, and returns the first one's row.
  int add_text(Ops& ops, std::span<const int> tokens, KvSequence& text);

  // The texts added since the last call listen to this.
  void add_audio(const KvSequence& audio);

  void clear();
  int rows() const { return texts_.rows(); }

 private:
  friend class WhisperDecoder;

  std::vector<int> tokens_, positions_;
  PagedBatchBuilder texts_, audios_;
  const KvCache* text_cache_ = nullptr;
  const KvCache* audio_cache_ = nullptr;
};

class WhisperDecoder {
 public:
  using QueryObserver = std::function<void(int layer, Tensor cross_attention_queries)>;

  WhisperDecoder(const Weights& weights, const WhisperConfig& config);

  // Fills the empty `audio` with every layer's keys and values for the encoder's output.
  void cache_audio(Ops& ops, Tensor encoded, KvSequence& audio) const;

  // The last hidden state of each row.
  Tensor operator()(Ops& ops, const DecoderBatch& batch, const QueryObserver& observer = {}) const;

  Tensor logits(Ops& ops, Tensor hidden) const { return ops.project(hidden, {final_norm_, embedding_}); }

 private:
  struct Block {
    Block(const Weights& block, int width);

    WhisperSelfAttention self;
    Norm cross_norm;
    Linear cross_query, cross_key_value, cross_out;
    FeedForward feed_forward;
  };

  Linear embedding_;  // Also the output projection.
  Buffer positions_;
  std::vector<Block> blocks_;
  Norm final_norm_;
};

}  // namespace myna
