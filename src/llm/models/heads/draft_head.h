#pragma once

#include <span>
#include <vector>

#include "nn/decoder_stack.h"

namespace myna {

// A small network that guesses a model's further tokens. It takes a token, and features of the position before it, and
// gives logits for the token after it and the features from which to guess again. The first features come from the
// model's hidden states. A norm without a scale, or a layer without weights, is left out.
//
// Its keys and values are one more layer of the model's own pages, so whatever shares, cuts or saves a text's state
// does the same for the head's. Position i holds what it made of the model's state at i and the token at i + 1.
struct DraftHead {
  struct Guess {
    Tensor logits, features;
  };

  Tensor features_of(Ops& ops, Tensor states) const;

  // These two are one step. The first is all that a row needs if only its keys and values are wanted.
  Tensor attend(Ops& ops, const StackBatch& batch, std::span<const int> tokens, Tensor features) const;
  Guess guess(Ops& ops, Tensor attended) const;

  int width() const { return final_norm.scale.columns; }

  std::vector<int> taps;  // The model's sublayers whose inputs are its states. With none, they are the stack's output.
  Norm state_norm;
  Linear state_projection;

  Matrix embedding;
  float embedding_scale = 1;
  Norm embedding_norm, feature_norm;

  DecoderStack stack;        // It carries the embedding and then the features, each after its norm.
  bool has_own_keys = true;  // Otherwise it reads the model's, and all of a draft's guesses are at one position.
  Sublayer last_sublayer;    // Optional. It attends to nothing, so only the rows that guess need it.

  Norm final_norm;
  Linear output;
  std::vector<int> vocabulary;  // The model's token for each logit, or nothing if they are the same.

  // The next features are the normalised output. In EAGLE they are the residual stream itself, which starts as the
  // last ones.
  bool features_are_residual = false;
  Linear feature_projection;
};

}  // namespace myna
