#include "media/audiobook_file.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "core/atomic_file.h"
#include "media/muxer.h"
#include "media/packet_encoder.h"

namespace myna {
namespace {

bool is_png(std::string_view bytes) { return bytes.starts_with("\x89PNG\r\n"); }

// The container frees it.
template <class Object>
Object* allocate_zeroed(std::size_t count = 1) {
  void* memory = ffmpeg().av_malloc(count * sizeof(Object));  // NOLINT(bugprone-sizeof-expression)
  if (memory == nullptr) throw std::bad_alloc();
  return static_cast<Object*>(std::memset(memory, 0, count * sizeof(Object)));  // NOLINT(bugprone-sizeof-expression)
}

void set_tag(AVDictionary*& tags, const char* key, const std::string& value) {
  if (!value.empty()) check_status(ffmpeg().av_dict_set(&tags, key, value.c_str(), 0), "tag the audiobook");
}

void add_tags(AVFormatContext& output, const AudiobookIndex& index) {
  for (const char* key : {"title", "album"}) set_tag(output.metadata, key, index.title);
  for (const char* key : {"artist", "album_artist"}) set_tag(output.metadata, key, index.author);
  set_tag(output.metadata, "genre", "Audiobook");
  set_tag(output.metadata, "media_type", "2");  // Apple's number for an audiobook.
}

void add_chapters(AVFormatContext& output, const AudiobookIndex& index, int rate) {
  const std::vector<ChapterMark>& marks = index.chapters;
  output.chapters = allocate_zeroed<AVChapter*>(marks.size());
  for (std::size_t i = 0; i < marks.size(); ++i) {
    AVChapter* chapter = output.chapters[i] = allocate_zeroed<AVChapter>();
    ++output.nb_chapters;
    // In whole milliseconds, as the file holds them. It adds up their durations, so rounding those would drift.
    const auto time_of = [rate](std::int64_t packet) { return packet * kPacketSamples * 1000 / rate; };
    *chapter = {.id = static_cast<std::int64_t>(i),
                .time_base = {1, 1000},
                .start = time_of(marks[i].first_packet),
                .end = time_of(i + 1 < marks.size() ? marks[i + 1].first_packet : index.packets)};
    set_tag(chapter->metadata, "title", marks[i].title);
  }
}

void add_cover_stream(AVFormatContext& output, std::string_view cover) {
  AVStream* stream = ffmpeg().avformat_new_stream(&output, nullptr);
  if (stream == nullptr) throw std::bad_alloc();
  stream->disposition = AV_DISPOSITION_ATTACHED_PIC;
  stream->codecpar->codec_type = AVMEDIA_TYPE_VIDEO;
  stream->codecpar->codec_id = is_png(cover) ? AV_CODEC_ID_PNG : AV_CODEC_ID_MJPEG;
  stream->codecpar->width = stream->codecpar->height = 1;  // FFmpeg wants a size, but writes only the picture's bytes.
}

}  // namespace

std::vector<AudioPacket> encode_passage(std::span<const float> samples, const AudioEncoderOptions& options) {
  std::vector<AudioPacket> packets;
  PacketEncoder encoder(options,
                        [&](AVPacket& packet) { packets.emplace_back(packet.data, packet.data + packet.size); });
  for (std::size_t at = 0; at < samples.size(); at += options.rate) {  // A second at a time, since `push` copies.
    encoder.push(samples.subspan(at, std::min<std::size_t>(options.rate, samples.size() - at)));
  }
  encoder.finish();
  return packets;
}

double packet_seconds(const AudioEncoderOptions& options) {
  return static_cast<double>(kPacketSamples) / PacketEncoder(options, {}).codec().sample_rate;
}

bool is_cover_picture(std::string_view bytes) { return is_png(bytes) || bytes.starts_with("\xFF\xD8\xFF"); }

struct AudiobookFile::State {
  State(const std::filesystem::path& path, const AudioEncoderOptions& options)
      : encoder(options, {}), muxer(options, encoder.codec()), file(path, /*size=*/0) {}

  void write(int stream, const void* bytes, std::size_t size) {
    const Owned<AVPacket> packet = own(ffmpeg().av_packet_alloc());
    check_status(ffmpeg().av_new_packet(packet.get(), static_cast<int>(size)), "write the audiobook");
    std::memcpy(packet->data, bytes, size);
    packet->stream_index = stream;
    packet->pts = packet->dts = time;
    packet->duration = kPacketSamples;
    packet->flags = AV_PKT_FLAG_KEY;
    muxer.write(*packet);
  }

  PacketEncoder encoder;  // It only describes the stream.
  Muxer muxer;
  AtomicFile file;
  std::int64_t time = 0;  // In samples.
};

AudiobookFile::AudiobookFile(const std::filesystem::path& path, const AudioEncoderOptions& options,
                             const AudiobookIndex& index)
    : state_(std::make_unique<State>(path, options)) {
  AVFormatContext& output = state_->muxer.output();
  add_tags(output, index);
  add_chapters(output, index, state_->encoder.codec().sample_rate);
  if (!index.cover.empty()) add_cover_stream(output, index.cover);
  // Chapters are written twice: as a track of text, and as Nero's list. That list would stop short, so a player that
  // prefers it must not find one.
  constexpr std::size_t kMostNeroChapters = 255;
  state_->muxer.start({{"movflags", index.chapters.size() > kMostNeroChapters ? "disable_chpl" : "0"}});
  if (!index.cover.empty()) state_->write(/*stream=*/1, index.cover.data(), index.cover.size());
}

AudiobookFile::~AudiobookFile() = default;

void AudiobookFile::write(std::span<const AudioPacket> packets) {
  for (const AudioPacket& packet : packets) {
    state_->write(/*stream=*/0, packet.data(), packet.size());
    state_->time += kPacketSamples;
  }
  state_->file.write(state_->muxer.sink().take());
}

void AudiobookFile::finish() {
  state_->muxer.finish();
  state_->file.write(state_->muxer.sink().take());
  state_->file.rewrite_start(state_->muxer.sink().header());
  state_->file.commit();
}

}  // namespace myna
