#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "media/audio_reader.h"
#include "support/files.h"

namespace myna::test {

inline constexpr int kRate = 16000;

// Seven seconds of real speech, and its samples as read without the code under test.
std::filesystem::path speech_file();
const std::vector<float>& speech();

std::string bytes_of(const std::filesystem::path& path);
std::string as_16_bit(std::span<const float> samples);

// The energy of the difference over the length of `expected`, relative to that of `expected`, in decibels.
double error_db(std::span<const float> actual, std::span<const float> expected);

struct Reading {
  std::vector<float> samples;
  std::vector<std::string> warnings;
};
Reading read(const std::filesystem::path& path, const AudioReaderOptions& options = {});

std::vector<std::vector<float>> read_channels(const std::filesystem::path& path, AudioReaderOptions options = {});

class Recordings : public ::testing::Test {
 protected:
  // Runs the ffmpeg program in the folder, where speech.wav is the speech. `arguments` are in the shell's syntax.
  std::filesystem::path make(const std::string& name, std::string_view arguments) const;
  std::filesystem::path convert(const std::string& name, std::string_view arguments = "") const;
  std::filesystem::path write(const std::string& name, std::string_view bytes) const;

  TemporaryFolder folder_;
};

// Makes standard input a pipe for the length of the scope. It holds all that is written, up to a megabyte.
class PipedInput {
 public:
  PipedInput();
  explicit PipedInput(std::string_view whole);
  PipedInput(const PipedInput&) = delete;
  PipedInput& operator=(const PipedInput&) = delete;
  ~PipedInput();

  void write(std::string_view bytes) const;
  void close();

 private:
  int saved_input_, writer_;
};

}  // namespace myna::test
