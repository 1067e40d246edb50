#include "media/recordings.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "core/files.h"

namespace myna::test {

namespace fs = std::filesystem;

fs::path speech_file() { return speech_path("librivox/sense_and_sensibility_01_austen_64kb-0870.wav"); }

const std::vector<float>& speech() {
  static const std::vector<float> samples = [] {
    const std::string data = bytes_of(speech_file()).substr(44);
    std::vector<std::int16_t> integers(data.size() / 2);
    std::memcpy(integers.data(), data.data(), 2 * integers.size());
    std::vector<float> floats(integers.begin(), integers.end());
    for (float& sample : floats) sample /= 32768;
    return floats;
  }();
  return samples;
}

std::string bytes_of(const fs::path& path) { return read_file(path, 1 << 26); }

std::string as_16_bit(std::span<const float> samples) {
  std::string bytes;
  for (const float sample : samples) {
    const long value = std::lround(sample * 32768);
    bytes += {static_cast<char>(value), static_cast<char>(value >> 8)};
  }
  return bytes;
}

double error_db(std::span<const float> actual, std::span<const float> expected) {
  double error = 0, signal = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    error += std::pow((i < actual.size() ? actual[i] : 0) - expected[i], 2);
    signal += std::pow(expected[i], 2);
  }
  return 10 * std::log10(error / signal);
}

Reading read(const fs::path& path, const AudioReaderOptions& options) {
  AudioReader reader(path, options);
  return {.samples = read_all(reader), .warnings = reader.take_warnings()};
}

std::vector<std::vector<float>> read_channels(const fs::path& path, AudioReaderOptions options) {
  options.separate_channels = true;
  AudioReader reader(path, options);
  std::vector<std::vector<float>> channels(reader.channels());
  for (AudioChunk chunk = reader.read(); !chunk.empty(); chunk = reader.read()) {
    for (int index = 0; index < reader.channels(); ++index) {
      channels[index].insert(channels[index].end(), chunk.channel(index).begin(), chunk.channel(index).end());
    }
  }
  return channels;
}

fs::path Recordings::make(const std::string& name, std::string_view arguments) const {
  fs::copy_file(speech_file(), folder_ / "speech.wav", fs::copy_options::skip_existing);
  const std::string command =
      fmt::format("cd '{}' && ffmpeg -nostdin -v error -y {} {}", folder_.path().string(), arguments, name);
  require(std::system(command.c_str()) == 0, "failed: {}", command);  // NOLINT(bugprone-command-processor)
  return folder_ / name;
}

fs::path Recordings::convert(const std::string& name, std::string_view arguments) const {
  return make(name, fmt::format("-i speech.wav {}", arguments));
}

fs::path Recordings::write(const std::string& name, std::string_view bytes) const {
  write_file_atomically(folder_ / name, bytes);
  return folder_ / name;
}

PipedInput::PipedInput() : saved_input_(dup(STDIN_FILENO)) {
  std::array<int, 2> ends{};
  require(pipe2(ends.data(), O_CLOEXEC) == 0 && fcntl(ends[1], F_SETPIPE_SZ, 1 << 20) > 0, "cannot make a pipe");
  dup2(ends[0], STDIN_FILENO);
  ::close(ends[0]);
  writer_ = ends[1];
}

PipedInput::PipedInput(std::string_view whole) : PipedInput() {
  write(whole);
  close();
}

PipedInput::~PipedInput() {
  close();
  dup2(saved_input_, STDIN_FILENO);
  ::close(saved_input_);
}

void PipedInput::write(std::string_view bytes) const {
  ASSERT_EQ(::write(writer_, bytes.data(), bytes.size()), std::ssize(bytes));
}

void PipedInput::close() {
  if (writer_ >= 0) ::close(std::exchange(writer_, -1));
}

}  // namespace myna::test
