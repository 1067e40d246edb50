#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "cli/destinations.h"
#include "cli/flags.h"
#include "media/audio_encoder.h"

// What the commands that write transcripts share: the flags that say which files to write, and the writing of them.
namespace myna::cli {

struct Target {
  TranscriptFormat format;
  std::filesystem::path path;  // "-" is standard output.
};

// What is to be written for one input.
struct Plan {
  std::filesystem::path input;
  std::vector<Target> targets;
};

struct OutputArguments {
  FlagGroup flags();  // -f, -o, --output-dir and --skip-existing.

  // Fills in what one flag implies for another. Afterwards there is at least one format.
  void complete();

  // A plan for each input that has something left to write. Throws if a target cannot be written, or if it is an input
  // or one of the files in `also_read`.
  std::vector<Plan> plans(std::span<const Input> inputs, std::span<const std::filesystem::path> also_read = {}) const;

  std::set<TranscriptFormat> formats;
  std::filesystem::path output, output_dir;
  bool skip_existing = false;
};

// Writes one transcript to all the targets of its plan.
class PlanWriter {
 public:
  // The input's name is shown where a format needs one, and on standard output if it `is_one_of_several`. A name in
  // `options` is that of the recording behind a saved transcript.
  PlanWriter(const Plan& plan, const OutputOptions& options, bool is_one_of_several);

  void hear(const Channels& stretch);  // For a page to play. A page that has heard nothing has no player.
  void add(const Segment& segment);
  void finish(RecordingSummary summary);

 private:
  std::vector<Output> outputs_;
  bool has_page_ = false;
  std::optional<AudioEncoder> page_audio_;
};

}  // namespace myna::cli
