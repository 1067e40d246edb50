#include "media/link_source.h"

#include <algorithm>
#include <array>
#include <utility>

namespace myna {
namespace {

// One file may start several times over, with two ID3 tags or a page for each Ogg stream. Such starts lie this close.
constexpr std::int64_t kHeaderSlack = 1024;

// Fewer bytes than this after a WAV's samples are padding.
constexpr std::size_t kMostWavPadding = 4096;

}  // namespace

LinkSource::LinkSource(const std::filesystem::path& path, std::size_t head_bytes)
    : bytes_(path), head_bytes_(head_bytes), head_(bytes_.peek(head_bytes)) {}

void LinkSource::begin(std::string_view container) {
  if (probed_) bytes_.unread(*probed_);
  probed_.reset();
  file_start_ = file_start_of(container);
  start_link();
}

void LinkSource::start_link() {
  start_ = bytes_.position();
  head_ = bytes_.peek(head_bytes_);
  header_end_ = start_ + id3_tag_length(head_) + kHeaderSlack;
  end_.reset();
  end_kind_ = End::next_link;
  outlasts_wav_header_ = false;
  wav_ = file_start_ != nullptr ? find_wav_samples(bytes_) : std::nullopt;
  if (!wav_ || !wav_->length) return;
  end_ = start_ + wav_->offset + *wav_->length;
  end_kind_ = End::announced_by_wav;
  if (!bytes_.size()) return;  // A pipe's end is looked at when it is reached.
  bytes_.seek(*end_);
  look_past_wav_samples();
  bytes_.seek(start_);
}

// A recorder that dies leaves the length that it last wrote into the header, and samples after it.
void LinkSource::look_past_wav_samples() {
  const std::string rest = bytes_.peek(kMostWavPadding);
  const bool is_padding = rest.size() < kMostWavPadding && wav_->length != 0;
  const bool has_more_samples = !is_padding && !follows_wav_samples(rest, head_, *wav_);
  outlasts_wav_header_ = has_more_samples || rest.find("WAVEfmt") != std::string::npos;
  end_kind_ = has_more_samples ? End::next_link : End::confirmed_for_wav;
  if (has_more_samples) end_.reset();
}

bool LinkSource::next_link() {
  if (file_start_ == nullptr) return false;
  if (end_kind_ != End::next_link) {
    header_end_ = std::min(header_end_, *std::exchange(end_, std::nullopt));  // NOLINT(*-unchecked-optional-access)
    end_kind_ = End::next_link;
  }
  for (std::array<char, 1 << 16> skipped{}; read(skipped) > 0;) continue;
  if (!end_ || stopped()) return false;
  if (bytes_.size()) bytes_.seek(*end_);
  start_link();
  return true;
}

std::optional<std::int64_t> LinkSource::size() const {
  const std::optional<std::int64_t> whole = bytes_.size();
  return whole ? std::optional(*whole - start_) : std::nullopt;
}

std::int64_t LinkSource::read(std::span<char> buffer) {
  const std::int64_t from = bytes_.position();
  if (end_kind_ == End::announced_by_wav && from == end_) look_past_wav_samples();
  if (end_) buffer = buffer.first(std::clamp<std::int64_t>(*end_ - from, 0, std::ssize(buffer)));
  const std::int64_t count = buffer.empty() ? 0 : bytes_.read(buffer);
  if (count <= 0) return count;

  const std::string_view piece(buffer.data(), count);
  if (probed_) *probed_ += piece;
  if (file_start_ == nullptr || end_kind_ != End::next_link) return count;
  const std::size_t next = find_next_link(piece, from);
  if (next == std::string_view::npos) return count;
  bytes_.unread(piece.substr(next));
  end_ = bytes_.position();
  return static_cast<std::int64_t>(next);
}

// `piece` has just been read. A start that its end cuts in two is completed from the bytes that follow.
std::size_t LinkSource::find_next_link(std::string_view piece, std::int64_t piece_start) {
  const std::string_view mark = file_start_->mark;
  for (std::size_t at = piece.find(mark.front()); at != std::string_view::npos; at = piece.find(mark.front(), at + 1)) {
    if (!mark.starts_with(piece.substr(at, mark.size()))) continue;
    std::string start(piece.substr(at, FileStart::kBytes));
    start += bytes_.peek(FileStart::kBytes - start.size());
    if (start.size() < FileStart::kBytes || !start.starts_with(mark) || !file_start_->confirms(start)) continue;
    const std::int64_t place = piece_start + static_cast<std::int64_t>(at);
    if (place >= header_end_) return at;
    header_end_ = std::max(header_end_, place + id3_tag_length(start) + kHeaderSlack);
  }
  return std::string_view::npos;
}

bool LinkSource::lacks_announced_bytes() const {
  const std::int64_t present = size().value_or(position());
  if (wav_) return wav_->length && present < wav_->offset + *wav_->length;
  if (head_.starts_with("OggS")) return !end_ && lacks_ogg_ending(bytes_);
  // The first eight bytes are not added, because some writers count them in.
  return is_riff(head_) && !is_riff_of_unknown_length(head_) && present < riff_length(head_);
}

}  // namespace myna
