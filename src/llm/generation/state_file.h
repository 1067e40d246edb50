#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/gguf_metadata.h"
#include "llm/models/language_model.h"

// The file in which a text's state is saved. It is GGUF, and holds plain rows of floats, so that it serves any device,
// precision and type of cache. docs/saved-states.md lists its keys and tensors.
namespace myna {

// All of the file but its tensors' values.
struct StateFile {
  static constexpr int kVersion = 1;

  // The text's end, the end of its prompt, and the place at which a chat's next turn may begin to differ.
  static constexpr int kMostCheckpoints = 3;

  struct Checkpoint {
    int length = 0;
    std::vector<int> forgotten;  // For each group, as in SequenceState::Group.
  };

  // One tensor: a layer's keys and values side by side, with a row for each token, or a recurrent state in one row.
  struct Part {
    static constexpr int kRecurrent = -1;

    std::string name;
    int checkpoint = 0;
    CacheSlot slot;  // Its group may be kRecurrent.
    int rows = 0;
    int columns = 0;
    bool is_of_head = false;  // Then it may be missing, which only makes drafts worse.
  };

  static bool is_one(const ModelFile& file);

  // Throws unless the file is whole, of this version, and of this model. It reads none of the tensors' values.
  static StateFile read(const ModelFile& file, const LanguageNetwork& network);
  GgufMetadata metadata(const LanguageNetwork& network) const;

  // Whether that checkpoint's pages in the group are only the first ones of the longest's. It then has no tensors
  // there.
  bool shares_pages(int checkpoint, int group) const;
  std::vector<Part> parts(const LanguageNetwork& network) const;

  std::vector<int> tokens;
  std::vector<float> adapter_scales;
  std::vector<Checkpoint> checkpoints;  // The longest first, which has all the tokens. There may be none.
  std::string notes;                    // Whatever else the writer needs, such as a chat's messages.
};

}  // namespace myna
