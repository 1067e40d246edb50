#include "asr/saved/renaming.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "asr/output/fields.h"
#include "asr/saved/readers.h"
#include "formats/excerpt.h"
#include "text/options/rules.h"

namespace myna {
namespace {

// The number from 0, and the name. An edited file may have two names for one number.
using Speaker = std::pair<int, std::string>;

// Each speaker, with the label that the formats show.
using Labels = std::map<Speaker, std::string>;

Labels labels_in(const SavedTranscript& saved) {
  Labels labels;
  const auto add = [&](int number, const std::string& name) {
    labels.emplace(Speaker(number, name), speaker_label(number, name));
  };
  for (const Segment& segment : saved.segments) {
    if (segment.speaker) add(*segment.speaker, segment.speaker_name);
  }
  for (const SpeakerTurn& turn : saved.summary.turns) add(turn.speaker, turn.speaker_name);
  return labels;
}

[[noreturn]] void refuse_unknown(std::string_view wanted, const Labels& labels) {
  constexpr int kMostListed = 12;
  std::string list;
  for (int count = 0; const auto& [speaker, label] : labels) {
    if (++count > kMostListed) break;
    list += fmt::format("{}{}", count > 1 ? ", " : "", speaker_number(speaker.first));
    if (!speaker.second.empty()) list += fmt::format(" ({})", label);
  }
  throw OptionError(fmt::format("there is no speaker {} to rename; the transcript has {}{}", excerpt(wanted),
                                list.empty() ? "no speakers" : list, labels.size() > kMostListed ? " and more" : ""));
}

std::vector<Speaker> speakers_called(std::string_view wanted, const Labels& labels) {
  std::vector<Speaker> named, numbered;
  const std::optional<int> number = rule::Range{1, kMaxSpeakers}.parse(wanted), in_label = numbered_speaker(wanted);
  for (const auto& [speaker, label] : labels) {
    if (label == wanted) named.push_back(speaker);
    if (speaker_number(speaker.first) == number || speaker.first == in_label) numbered.push_back(speaker);
  }
  if (named.empty() && numbered.empty()) refuse_unknown(wanted, labels);
  return named.empty() ? numbered : named;
}

// Who each renamed speaker becomes. A name belongs to the speaker who keeps it, or else to the first who is given it.
std::map<Speaker, Speaker> successors_of(const Labels& labels, std::span<const Renaming> renamings) {
  Labels given;
  for (const Renaming& renaming : renamings) {
    for (const Speaker& speaker : speakers_called(renaming.speaker, labels)) {
      const std::string& name = given.emplace(speaker, renaming.name).first->second;
      if (name == renaming.name) continue;
      throw OptionError(fmt::format("speaker {} is renamed both {} and {}", speaker_number(speaker.first),
                                    excerpt(name), excerpt(renaming.name)));
    }
  }
  std::map<std::string, Speaker> owners;
  for (const auto& [speaker, label] : labels) {
    if (!given.contains(speaker)) owners.emplace(label, speaker);
  }
  std::map<Speaker, Speaker> successors;
  for (const auto& [speaker, name] : given) {
    const Speaker renamed(speaker.first, numbered_speaker(name) == speaker.first ? "" : name);
    successors[speaker] = owners.emplace(name, renamed).first->second;
  }
  return successors;
}

// Nobody talks over themselves.
void join_overlapping(std::vector<SpeakerTurn>& turns) {
  std::vector<SpeakerTurn> joined;
  std::map<int, std::size_t> latest;  // Each speaker's last turn in `joined`.
  for (SpeakerTurn& turn : turns) {
    const auto found = latest.find(turn.speaker);
    if (found != latest.end() && turn.start <= joined[found->second].end) {
      joined[found->second].end = std::max(joined[found->second].end, turn.end);
    } else {
      latest[turn.speaker] = joined.size();
      joined.push_back(std::move(turn));
    }
  }
  turns = std::move(joined);
}

}  // namespace

std::optional<Renaming> parse_renaming(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) return std::nullopt;
  Renaming renaming{trimmed_line(text.substr(0, equals)), trimmed_line(text.substr(equals + 1))};
  if (renaming.speaker.empty() || renaming.name.empty()) return std::nullopt;
  require_short_name(renaming.name);
  return renaming;
}

void rename_speakers(SavedTranscript& saved, std::span<const Renaming> renamings) {
  if (renamings.empty()) return;
  const std::map<Speaker, Speaker> successors = successors_of(labels_in(saved), renamings);
  const auto rename = [&](int& number, std::string& name) {
    const auto found = successors.find({number, name});
    if (found != successors.end()) std::tie(number, name) = found->second;
  };
  for (Segment& segment : saved.segments) {
    if (segment.speaker) rename(*segment.speaker, segment.speaker_name);
  }
  for (SpeakerTurn& turn : saved.summary.turns) rename(turn.speaker, turn.speaker_name);
  join_overlapping(saved.summary.turns);
}

}  // namespace myna
