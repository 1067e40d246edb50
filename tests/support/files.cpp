#include "support/files.h"

#include <cstdlib>
#include <string>

namespace myna::test {

namespace fs = std::filesystem;

fs::path source_path(std::string_view relative) { return fs::path(MYNA_SOURCE_DIR) / relative; }

fs::path shared_path(std::string_view relative) {
  return fs::path(MYNA_SOURCE_DIR).parent_path() / "shared" / relative;
}

fs::path speech_path(std::string_view relative) {
  const char* copy = std::getenv("MYNA_TEST_SPEECH");
  return fs::path(copy != nullptr ? copy : "/usr/share/pocketsphinx/test/data") / relative;
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = fs::temp_directory_path() / "myna-test-XXXXXX";
  require(mkdtemp(pattern.data()) != nullptr, "cannot create {}", pattern);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace myna::test
