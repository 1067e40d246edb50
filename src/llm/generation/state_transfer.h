#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "formats/tensor_file_writer.h"
#include "llm/generation/prefix_cache.h"
#include "llm/generation/state_file.h"

// Between a generator's prefixes and a StateFile, in short steps between which the generator may go on. The layers of a
// split model keep their states in several places, so its file holds only the notes.
namespace myna {

// Throws if a state cannot be written there, or would replace a file that is not a state.
void require_place_for_state(const std::filesystem::path& path);

// A place among a file's parts.
class PartCursor {
 public:
  static constexpr int kChunkRows = 64 * kPageTokens;

  explicit PartCursor(std::vector<StateFile::Part> parts = {}) : parts_(std::move(parts)) {}

  bool at_end() const { return index_ == parts_.size(); }
  const StateFile::Part& part() const { return parts_[index_]; }
  RowRange chunk() const { return {row_, std::min(kChunkRows, part().rows - row_)}; }
  void advance();

 private:
  std::vector<StateFile::Part> parts_;
  std::size_t index_ = 0;
  int row_ = 0;
};

// Saves the text that an owner has used last.
class StateSaver {
 public:
  StateSaver(Ops& ops, const LanguageNetwork& network, const PrefixCache& prefixes, int owner,
             const std::filesystem::path& path, std::string notes);

  bool step();  // False once the file has taken its name.
  const StateFile& contents() const { return contents_; }

 private:
  ElementType type_of(const StateFile::Part& part) const;

  Ops& ops_;
  std::vector<SequenceState> states_;
  StateFile contents_;
  PartCursor cursor_;
  std::optional<TensorFileWriter> writer_;
  std::vector<float> values_;
  std::vector<std::byte> bytes_;
};

// Makes a file's text one of an owner's prefixes. Nothing in the file is trusted.
class StateLoader {
 public:
  StateLoader(Ops& ops, const LanguageNetwork& network, PrefixCache& prefixes, int owner, ModelFile file);

  bool step();  // False once the prefixes have the text.
  const StateFile& contents() const { return contents_; }
  bool has_room() const { return has_room_; }  // If the cache lacks it, nothing is loaded.

 private:
  bool take_pages();
  void read_chunk(const StateFile::Part& part, RowRange chunk, float limit);
  void finish();

  Ops& ops_;
  PrefixCache& prefixes_;
  int owner_;
  ModelFile file_;
  StateFile contents_;
  std::vector<std::vector<SequenceState::Group>> groups_;  // By checkpoint, as is the next.
  std::vector<std::vector<float>> recurrent_;
  bool has_room_;
  PartCursor cursor_;
  std::vector<float> values_;
};

}  // namespace myna
