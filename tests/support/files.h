#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string_view>

#include "core/error.h"

namespace myna::test {

// A path inside the checkout, such as "tests/data/silero.json".
std::filesystem::path source_path(std::string_view relative);

// A path in the optional folder of outside test data, `shared` beside the checkout.
std::filesystem::path shared_path(std::string_view relative);

// A path in Debian's pocketsphinx-testdata, such as "cards/001.wav".
std::filesystem::path speech_path(std::string_view relative);

// A new empty folder, removed with its contents at the end of the scope.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace myna::test

#define SKIP_WITHOUT(path) \
  if (!std::filesystem::exists(path)) GTEST_SKIP() << "missing optional test data: " << (path)

#define EXPECT_ERROR(statement, text) \
  EXPECT_THAT([&] { statement; }, ::testing::ThrowsMessage<::myna::Error>(::testing::HasSubstr(text)))
